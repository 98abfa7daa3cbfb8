"""The background: one exact value, or the dark noise that surrounds the subject."""

import numpy as np

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.jobs.segment.filters import MEDIAN_OF_NORMAL, noise_level

_RIM = 3
_DEVIATIONS = 3.3
_TO_DEVIATION = 1.25
_FEW = 0.01
_FAINT = 0.3
"""A background that is more than noise must vary by less than this share of the contrast."""
_ROUNDS = 20
_NEARLY_BLACK = 0.2
"""Of the subject's brightness."""


def noise_ceiling(values: Floats, kept: Bools) -> float | None:
    """The level below which a noisy background lies, from (slices, rows, columns) brightness.

    None where the background is one exact value, or there is none.
    """
    at_rim = _ceiling_at_rim(values, kept)
    return _ceiling_of_dark_peak(values[kept]) if at_rim is None else at_rim


def _ceiling_at_rim(values: Floats, kept: Bools) -> float | None:
    everything = values[kept]
    darkest = everything.min(initial=np.inf)
    fill = np.mean(everything == darkest)
    kept = kept & (values > darkest)
    rim = values[kept & ~_interior(kept)]
    if not rim.size:
        return None
    # Grow from the rim's darkest quarter until all of its noise is taken in.
    ceiling = max(np.quantile(rim, 0.25), rim.min(initial=rim.max(), where=rim > rim.min()))
    for _ in range(_ROUNDS):
        noise = rim[rim <= ceiling]
        middle = noise.mean()
        # Not the standard deviation, which ghosts and glow would inflate round after round.
        spread = _TO_DEVIATION * np.abs(noise - middle).mean()
        ceiling = middle + _DEVIATIONS * spread
    subject = everything[everything > ceiling]
    darker = np.mean((everything > darkest) & (everything < middle - _DEVIATIONS * spread))
    if darker > _FEW or len(subject) < _FEW / 2 * len(everything):
        return None
    # Inside a wide fill, only what is as dark as the fill is air.
    if fill > np.mean(everything <= ceiling) / 4 and middle - darkest > _DEVIATIONS * spread:
        return None
    faint = ceiling - middle < _FAINT * (subject.mean() - middle)
    even = spread <= 2 * noise_level(values, kept & (values <= ceiling))
    return float(ceiling) if faint or even else None


def _ceiling_of_dark_peak(values: Floats) -> float | None:
    """Where the rim is no guide, air still shows as the histogram's tallest peak, nearly black."""
    darkest = values.min(initial=np.inf)
    ordered = np.sort(values[values > darkest])
    if not (tenth := len(ordered) // 10):
        return None
    densest = (ordered[tenth:] - ordered[:-tenth]).argmin()
    # A peak with no dark flank is the blurred edge of an exact background.
    if ordered[densest] == ordered[0]:
        return None
    peak = ordered[densest : densest + tenth].mean()
    ceiling = peak + _DEVIATIONS * np.median(peak - ordered[ordered < peak]) / MEDIAN_OF_NORMAL
    subject = ordered[ordered > ceiling]
    # Where a fill is most of what is dark, the air has been cleared, and the peak is bone.
    if len(subject) < tenth or len(values) - len(ordered) > 2 * (len(ordered) - len(subject)):
        return None
    dark = ceiling - darkest < _NEARLY_BLACK * (subject.mean() - darkest)
    return float(ceiling) if dark else None


def _interior(kept: Bools) -> Bools:
    """Along the two longest axes, since a stack's end slices may cut through the subject."""
    inside = kept.copy()
    for axis in np.argsort(kept.shape, kind="stable")[1:].tolist():
        along = inside.swapaxes(0, axis)
        for _ in range(_RIM):
            along[1:-1] &= along[:-2] & along[2:]
            along[[0, -1]] = False
    return inside


def subject_in(bright: Bools) -> Bools:
    """From the (slices, rows, columns) voxels that are above the noise's ceiling."""
    subject = _outvote(bright)
    if 1 not in subject.shape:
        return subject
    from kmeans_studio.jobs.segment.masks import without_holes

    # The ink of a page is as dark as the desk around it.
    return without_holes(subject)


def _outvote(bright: Bools) -> Bools:
    """Turns each voxel that three quarters of its neighbours disagree with."""
    votes: Array = bright.view(np.uint8)
    voters = 1
    for axis in (axis for axis, count in enumerate(bright.shape) if count > 1):
        along = votes.swapaxes(0, axis)
        total = along.copy(order="K")
        total[1:] += along[:-1]
        total[:-1] += along[1:]
        total[[0, -1]] += along[[0, -1]]
        votes, voters = total.swapaxes(0, axis), 3 * voters
    few = (voters - 1) // 4
    kept: Bools = (votes >= voters - few) | (bright & (votes > few))
    return kept
