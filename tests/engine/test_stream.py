"""What the window relies on in every stream of snapshots."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import snapshots, solve
from kmeans_studio.engine.snapshot import Phase
from tests.engine import reference

SMALL = reference.blobs(700, 2, 9).round()
CASES = {
    "search": (SMALL, Plan(9)),
    "sampled": (reference.blobs(50_000, 2, 5), Plan(5)),
    "restarts": (SMALL, Plan(9, "uniform", restarts=3, improve=True)),
    "placed": (SMALL, Plan(4, SMALL[:4], improve=True)),
    "ordered": (SMALL, Plan(6, "k-means++", order_by=np.array([1.0, -2]))),
    "limited": (SMALL, Plan(9, max_iter=1)),
    "exact": (SMALL[:, 0], Plan(4, "random", improve=True)),
}


@pytest.fixture(params=CASES)
def case(request):
    points, plan = CASES[request.param]
    dataset = Dataset(points)
    return dataset, plan, list(snapshots(dataset, replace(plan, detail=True)))


def test_watching_never_changes_the_answer(case):
    dataset, plan, stream = case
    plain, answer = list(snapshots(dataset, plan)), solve(dataset, plan)
    assert [s.inertia for s in plain] == [s.inertia for s in stream if s.phase.whole]
    for last in (plain[-1], stream[-1]):
        assert last.centers.tobytes() == answer.centers.tobytes()
        assert (last.inertia, last.iteration) == (answer.inertia, answer.iteration)
    assert [bool(s.stop) for s in stream] == [False] * (len(stream) - 1) + [True]


def test_figures_belong_to_the_centres_beside_them(case):
    dataset, plan, stream = case
    for now in stream:
        assert len(set(now.ids)) == len(now.centers)
        assert not now.centers.flags.writeable
        if isinstance(plan.start, str):
            direction = np.array([1.0, 0]) if plan.order_by is None else plan.order_by
            assert (np.diff(now.centers @ direction[: now.centers.shape[1]]) >= 0).all()
        if now.phase.whole:
            labels = now.label()
            assert now.sizes.tolist() == np.bincount(labels, minlength=len(now.ids)).tolist()
            assert now.inertia == pytest.approx(dataset.errors(now.centers, labels).sum())
        if now.phase in (Phase.ADD, Phase.REMOVE):
            assert (len(now.best.centers), now.best.best) == (plan.k, None)
            assert stream[-1].inertia <= now.best.inertia * (1 + 1e-12)


def test_a_move_keeps_the_old_labels_and_precedes_its_assignment(case):
    dataset, plan, stream = case
    assert all(a.iteration <= b.iteration for a, b in pairwise(stream))
    assert next(s for s in stream if s.phase.whole).ids.tolist() == list(range(plan.k))
    for before, move, after in zip(stream, stream[1:], stream[2:], strict=False):
        if move.phase is Phase.MOVE and not move.relocated:
            assert (after.phase, after.iteration) == (Phase.ASSIGN, move.iteration)
            np.testing.assert_array_equal(after.centers, move.centers)
            places = np.array([move.ids.tolist().index(number) for number in before.ids])
            np.testing.assert_array_equal(move.sizes[places], before.sizes)
            errors = dataset.errors(move.centers, places[before.labels])
            assert move.inertia == pytest.approx(errors.sum())


def test_seeding_shows_pick_by_pick():
    stream = list(snapshots(Dataset(SMALL), Plan(4, "k-means++", detail=True)))
    assert [(s.phase, len(s.ids)) for s in stream[:4]] == [(Phase.SEED, n) for n in (1, 2, 3, 4)]
    for pick in stream[:4]:
        np.testing.assert_array_equal(pick.centers, stream[4].centers[pick.ids])


def test_the_best_so_far_only_falls_and_ends_at_the_answer(case):
    _, plan, stream = case
    standing = [s.best.inertia for s in stream if s.best] + [stream[-1].inertia]
    assert all(b <= a * (1 + 1e-9) for a, b in pairwise(standing))
    assert all(s.trial for s in stream if s.phase.whole and len(s.ids) > plan.k)
    assert not stream[-1].trial
