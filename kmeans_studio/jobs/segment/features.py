"""The way between a scan's own units and the coordinates in which distances are taken."""

from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.engine.colour import CIELAB, OKLAB, Space
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.segment.settings import ColourSpace
from kmeans_studio.jobs.segment.voxels import LUMA, Voxels, blocks, side_by_side

_SPACES = {"lab": CIELAB, "oklab": OKLAB}


@dataclass(frozen=True, eq=False)
class Features:
    scales: Floats
    """(channels,) divisors. Negative for MONOCHROME1, so that clusters run dark to bright."""
    space: Space | None = None

    def encode(self, values: Floats) -> Floats:
        scaled = values / self.scales
        return scaled if self.space is None else self.space.from_srgb(scaled)

    def decode(self, points: Floats) -> Floats:
        return (points if self.space is None else self.space.to_srgb(points)) * self.scales


def is_colour(voxels: Voxels) -> bool:
    return len(voxels.scans) == 1 and voxels.scans[0].colour


def choose_features(voxels: Voxels, colour_space: ColourSpace, scales: Floats | None) -> Features:
    """With `scales` from a saved model, or else those that suit these voxels."""
    space = _SPACES.get(colour_space) if is_colour(voxels) else None
    if scales is not None:
        return Features(scales, space)
    if space is not None:
        return Features(np.full(3, _white(voxels.scans[0]) / 255), space)
    scales = np.ones(voxels.channels)
    if voxels.channels > 1 and not is_colour(voxels):
        scales = _deviations(voxels)
    scales[0] *= -1 if voxels.scans[0].inverted else 1
    return Features(scales)


def brightness_axis(voxels: Voxels, features: Features) -> Floats | None:
    """The direction along which clusters are numbered, where it is not the first coordinate."""
    return np.array(LUMA, float) if is_colour(voxels) and features.space is None else None


def column_names(voxels: Voxels) -> tuple[str, ...]:
    """Channels go by number: a file's name can be a patient's."""
    if is_colour(voxels):
        return ("red", "green", "blue")
    count = voxels.channels
    return ("value",) if count == 1 else tuple(f"channel {index + 1}" for index in range(count))


def _white(scan: Scan) -> float:
    if scan.stored.dtype.kind == "u":
        return float(np.iinfo(scan.stored.dtype).max)
    brightest = float(scan.stored.max(initial=0, where=np.isfinite(scan.stored)))
    return 1.0 if brightest <= 1 else max(255.0, brightest)


def _deviations(voxels: Voxels) -> Floats:
    count, mean, scatter = 0, np.zeros(voxels.channels), np.zeros(voxels.channels)
    for where in blocks(voxels.scans[0].shape, "Standardising the channels"):
        columns = voxels.kept(side_by_side(voxels.clustered, where), where).T.copy()
        if added := columns.shape[1]:
            shift = columns.mean(axis=1) - mean
            scatter += added * columns.var(axis=1) + shift**2 * count * added / (count + added)
            count += added
            mean += shift * added / count
    deviations = np.sqrt(scatter / count)
    return np.where(deviations > 1e-12 * np.abs(mean), deviations, 1.0)
