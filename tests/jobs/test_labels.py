import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kmeans_studio.jobs.labels import match_clusters

OLD = np.repeat([0, 1, 2], 10)


def test_a_renumbered_segment_is_followed_though_its_border_moved():
    new = np.repeat([2, 0, 1], [12, 9, 9])
    assert match_clusters(OLD, new, 3, 3) == [1, 2, 0]


def test_the_halves_of_a_split_are_new_segments():
    new = np.repeat([0, 1, 2, 3], [6, 4, 10, 10])
    assert match_clusters(OLD, new, 3, 4) == [None, None, 1, 2]


def test_a_merger_is_a_new_segment():
    assert match_clusters(OLD, np.repeat([0, 1], [20, 10]), 3, 2) == [None, 2]


def test_a_segment_that_was_left_out_is_gone_and_a_thinned_one_stays():
    new = np.repeat([-1, 0, 1, 2], [16, 4, 5, 5])
    assert match_clusters(OLD, new, 3, 3) == [1, None, None]


def test_fits_with_no_row_in_common_match_nothing():
    assert match_clusters(np.array([0, -1]), np.array([-1, 0]), 1, 1) == [None]


def test_weights_count():
    old, new = np.array([0, 0, 1], np.uint8), np.array([0, 1, 1], np.uint8)
    assert match_clusters(old, new, 2, 2) == [None, None]
    assert match_clusters(old, new, 2, 2, np.array([50.0, 1, 50])) == [0, 1]


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 4)), min_size=1))
def test_a_match_shares_most_rows_both_ways(pairs):
    old, new = np.array(pairs).T
    matches = match_clusters(old, new, 4, 5)
    for now in range(5):
        mine = set(np.flatnonzero((new == now) & (old >= 0)))
        for before in range(4):
            theirs = set(np.flatnonzero((old == before) & (new >= 0)))
            same = 0 < 3 * len(mine & theirs) >= 2 * max(len(mine), len(theirs))
            assert (matches[now] == before) == same
