"""What shapes a segmentation, and what is kept to repeat it on another scan."""

from dataclasses import dataclass
from typing import Literal

from kmeans_studio.errors import InputError
from kmeans_studio.jobs.recipe import Centers, Run
from kmeans_studio.limits import MAX_SIGMA

ColourSpace = Literal["rgb", "lab", "oklab"]

DEFAULT_RUN = Run(k=4)


@dataclass(frozen=True)
class Settings:
    series: int | None = None
    """Of a DICOM folder, from 1; the largest if None. Never its identifier, which is traceable."""
    volume: int = 1
    """Of a 4D scan, from 1."""
    ignore_background: bool = False
    threshold: float | None = None
    """The background is what is darker than this; if None, the darkest value alone."""
    mask_path: str = ""
    smooth: float = 0.0
    """Sigma of a Gaussian, in voxels along the finest axis."""
    colour_space: ColourSpace = "rgb"
    channel_paths: tuple[str, ...] = ()
    """More scans on the same grid."""

    def __post_init__(self) -> None:
        if not 0 <= self.smooth <= MAX_SIGMA:
            raise InputError(f"Smoothing runs from 0 to {MAX_SIGMA}.")


@dataclass(frozen=True)
class Model:
    centers: Centers
    """In the scan's own units."""
    scales: tuple[float, ...]
    """What each channel is divided by before distances are taken."""
    fingerprint: int = 0
    """A checksum of the first scan, if it had extra channels: they go with that scan alone."""

    def can_scale(self, width: int) -> bool:
        """Whether it is fit for centres of `width` coordinates."""
        return len(self.scales) == width and all(self.scales)
