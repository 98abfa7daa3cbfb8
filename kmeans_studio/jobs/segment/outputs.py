"""Which files a command writes for a scan: named, and checked before the first is written."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.files.scans.write import check_format, natural_suffix
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import export
from kmeans_studio.jobs.segment.drawing import Look
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.jobs.segment.result import Segmentation


@dataclass(frozen=True)
class Outputs:
    folder: Path
    name: str = ""
    """The label map's name, where the user gave one."""
    suffix: str = ""
    """Its format otherwise; by default, the one that suits each scan."""
    masks: bool = False
    segments: bool = False
    overlay: bool = False
    force: bool = False
    spared: Sequence[Path] = ()
    """The batch's other inputs."""
    _stems: set[str] = field(default_factory=set)

    def write(
        self, result: Segmentation, presentation: Presentation, anonymous: str = "scan"
    ) -> list[Path]:
        """The label map first. `anonymous` stands in for a name that gives the patient away."""
        scan = result.problem.scan
        stem = self._stem(scan, anonymous)
        labels = self.folder / (self.name or f"{stem}-labels{self.suffix or natural_suffix(scan)}")
        check_format(labels, scan)
        targets = [labels, *self.companions(result, stem)]
        self._check(targets, result.problem.inputs)
        # If the folder can't be made, writing to it says why.
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
        export.write_labels(labels, result, presentation)
        if self.masks:
            export.write_masks(export.mask_paths(self.folder, stem, result), result)
        if self.segments:
            export.write_segments(export.segment_paths(self.folder, stem, result), result)
        if self.overlay:
            export.write_overlay(targets[-1], result, presentation, Look(Plane.through(scan)))
        return targets

    def companions(self, result: Segmentation, stem: str) -> list[Path]:
        """The files that go beside the label map."""
        return [
            *(export.mask_paths(self.folder, stem, result) if self.masks else ()),
            *(export.segment_paths(self.folder, stem, result) if self.segments else ()),
            *([self.folder / f"{stem}-overlay.png"] if self.overlay else ()),
        ]

    def _check(self, targets: Iterable[Path], inputs: Sequence[Path]) -> None:
        for target in targets:
            check_target(target, [*inputs, *self.spared], replace=self.force)

    def _stem(self, scan: Scan, anonymous: str) -> str:
        """Every subject's folder has its own T1.nii, and their outputs must not collide."""
        wanted = label_stem(self.name) or export.public_stem(scan, anonymous)
        stem, copy = wanted, 1
        while stem.casefold() in self._stems:
            copy += 1
            stem = f"{wanted}-{copy}"
        self._stems.add(stem.casefold())
        return stem


def label_stem(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def check_series_chosen(scan: Scan, series: int | None, how: str) -> None:
    """Nobody is there to see which series a command picked, so it picks none."""
    if series is None and len(scan.all_series) > 1:
        listed = "".join(f"\n  {at}: {one.summary}" for at, one in enumerate(scan.all_series, 1))
        raise InputError(f"{scan.origin.name} holds {len(scan.all_series)} series. {how}:{listed}")
