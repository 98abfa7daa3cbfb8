"""What shapes a segmentation, and what is kept to repeat it on another scan."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from kmeans_studio.errors import InputError
from kmeans_studio.jobs.recipe import Centers, Run
from kmeans_studio.limits import MAX_SIGMA

ColourSpace = Literal["rgb", "lab", "oklab"]
MaskAction = Literal["keep", "drop", "largest piece", "fill holes"]

DEFAULT_RUN = Run(k=4)

_UNITS = {"mm": 1.0, "cm": 10.0, "nm": 1e-6, **dict.fromkeys(("µm", "μm", "um"), 1e-3)}
_PIXEL_SIZE = (
    "Give the pixel size as a length above 0, such as 0.5 mm, 0.65 um or 0.5 x 0.5 x 2 mm."
)


@dataclass(frozen=True)
class Part:
    """Some of a scan: a drawn region, whole clusters, or one connected piece of them."""

    outline: tuple[tuple[int, int], ...] = ()
    """Of a region, which runs through every slice along `axis`, in the other two axes' order."""
    axis: int = 0
    centers: Centers = ()
    """Of the result that the clusters are from, in the scan's own units."""
    clusters: tuple[int, ...] = ()
    """From 1."""
    voxel: tuple[int, int, int] | None = None
    """In the piece."""

    def __post_init__(self) -> None:
        chosen = self.clusters and all(0 < number <= len(self.centers) for number in self.clusters)
        if self.axis not in range(3) or not (self.outline or chosen):
            raise InputError("A part of the mask names neither a region nor a cluster.")


@dataclass(frozen=True)
class MaskStep:
    action: MaskAction
    part: Part | None = None
    """What is kept or dropped."""

    def __post_init__(self) -> None:
        if (self.action in ("keep", "drop")) != bool(self.part):
            raise InputError("A step of the mask keeps or drops a part, or else names none.")


@dataclass(frozen=True)
class Settings:
    series: int | None = None
    """Of a DICOM folder, from 1; the largest if None. Never its identifier, which is traceable."""
    volume: int = 1
    """Of a 4D scan, from 1."""
    ignore_background: bool = False
    threshold: float | None = None
    """The background is what is darker than this; if None, it is found."""
    find_background: bool = True
    """False takes the darkest value alone for the background, however noisy it is."""
    calibrated: bool = True
    """False takes `Scan.uncalibrated`."""
    mask_path: str = ""
    mask_steps: tuple[MaskStep, ...] = ()
    correct_shading: bool = False
    denoise: bool = False
    smooth: float = 0.0
    """Sigma of a Gaussian, in voxels along the finest axis."""
    colour_space: ColourSpace = "rgb"
    channel_paths: tuple[str, ...] = ()
    """More scans on the same grid."""
    pixel_size: tuple[float, ...] = ()
    """Millimetres between columns, rows and slices, in place of the file's."""
    merged: tuple[int, ...] = ()
    """For each cluster, the number that it is labelled with. It holds only for that many."""
    objects: bool = False
    objects_in: int | None = None
    """The cluster that objects are found in, from 1; the brightest if None."""

    def __post_init__(self) -> None:
        if not 0 <= self.smooth <= MAX_SIGMA:
            raise InputError(f"Smoothing runs from 0 to {MAX_SIGMA}.")
        if len(self.pixel_size) > 3 or not all(1e-9 <= size <= 1e9 for size in self.pixel_size):
            raise InputError(_PIXEL_SIZE)
        if not all(0 < number <= at for at, number in enumerate(self.merged, 1)):
            raise InputError("Merged clusters take the lowest of their numbers.")
        if self.objects_in is not None and self.objects_in < 1:
            raise InputError("Clusters are numbered from 1.")

    def cleaned_up(self) -> "Settings":
        """With all that a raw scan needs. Objects need their background as a cluster."""
        cleaned = replace(self, correct_shading=True, denoise=True, find_background=True)
        return cleaned if self.objects else replace(cleaned, ignore_background=True)

    def merging(self, numbers: Collection[int], k: int) -> "Settings":
        """With these clusters as one."""
        if not all(0 < number <= k for number in numbers):
            raise InputError(f"The clusters to merge are numbered from 1 to {k}.")
        now = self.merged if len(self.merged) == k else range(1, k + 1)
        joined = {now[number - 1] for number in numbers}
        return replace(self, merged=tuple(min(joined) if at in joined else at for at in now))


def read_pixel_size(text: str) -> tuple[float, ...]:
    """Millimetres, from text such as 0.5, 0,65 µm or 0.5 x 0.5 x 2 mm."""
    text = text.strip().lower().replace(",", ".")
    unit = next((unit for unit in _UNITS if text.endswith(unit)), "mm")
    try:
        sizes = text.replace(unit, "").replace("×", "x").split("x") if text else ()
        return tuple(float(size) * _UNITS[unit] for size in sizes)
    except ValueError:
        raise InputError(_PIXEL_SIZE) from None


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
