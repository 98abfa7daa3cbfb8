"""The three modes, under the names that they have in every layer and in the saved file."""

from enum import StrEnum

from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.mode import CompressMode
from kmeans_studio.jobs.description import ModeDescription
from kmeans_studio.jobs.points.mode import PointsMode
from kmeans_studio.jobs.problem import Source
from kmeans_studio.jobs.recipe import ModeSettings
from kmeans_studio.jobs.segment.mode import SegmentMode


class Mode(StrEnum):
    POINTS = "points"
    COMPRESS = "compress"
    SEGMENT = "segment"

    @property
    def description(self) -> ModeDescription:
        return _DESCRIPTIONS[self]

    @classmethod
    def of(cls, settings: ModeSettings) -> "Mode":
        kind = type(settings)
        return next(mode for mode in cls if type(mode.description.default.settings) is kind)


_DESCRIPTIONS: dict[Mode, ModeDescription] = {
    Mode.POINTS: PointsMode(),
    Mode.COMPRESS: CompressMode(),
    Mode.SEGMENT: SegmentMode(),
}


def modes_for(source: Source) -> tuple[Mode, ...]:
    """The modes that can take `source`, the one that it opens in first."""
    modes = tuple(mode for mode in Mode if mode.description.takes(source))
    grey = isinstance(source, Picture) and source.grey and not source.animation
    return modes[::-1] if grey else modes
