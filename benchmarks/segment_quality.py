"""Tissues and nuclei, beside ANTs, SimpleITK and scikit-image. The peers take a few minutes.

Run: python -m benchmarks.segment_quality [SEED...]
"""

import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np
import tifffile

from benchmarks.measure import DATA, print_table, whole_process

OURS = [sys.executable, "-m", "kmeans_studio", "segment"]
BOTH = ["--correct-shading", "--denoise"]
# The template has broad shades of its own, so there the peer has a stiffer N4.
ATROPOS = """
import sys, ants
scan, mask, labels = sys.argv[1:]
image, inside = ants.image_read(scan), ants.image_read(mask)
if "crisp" in scan:
    even = ants.n4_bias_field_correction(image, inside)
else:
    import SimpleITK as sitk
    whole, within = sitk.ReadImage(scan, sitk.sitkFloat32), sitk.ReadImage(mask, sitk.sitkUInt8)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([50])
    n4.Execute(sitk.Shrink(whole, [4] * 3), sitk.Shrink(within, [4] * 3))
    field = sitk.GetArrayFromImage(sitk.Exp(n4.GetLogBiasFieldAsImage(whole))).T
    even = image.new_image_like(image.numpy() / field)
found = ants.atropos(a=even, x=inside, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
ants.image_write(found["segmentation"], labels)
"""
WATERSHED = """
import sys, numpy as np, tifffile
from scipy import ndimage
from skimage import feature, filters, morphology, segmentation
picture = ndimage.gaussian_filter(tifffile.imread(sys.argv[1]).astype(float), 1)
if sys.argv[3] == "even":
    picture /= ndimage.gaussian_filter(picture, 30)
mask = ndimage.binary_fill_holes(picture > filters.threshold_otsu(picture))
mask = morphology.area_opening(mask.view("u1"), 20) > 0
depth = ndimage.distance_transform_edt(mask)
peaks = feature.peak_local_max(ndimage.gaussian_filter(depth, 1), 7, exclude_border=False)
markers = np.zeros(mask.shape, "u2")
markers[tuple(peaks.T)] = np.arange(len(peaks)) + 1
tifffile.imwrite(sys.argv[2], segmentation.watershed(-depth, markers, mask=mask))
"""


def f1_at_half_overlap(found: np.ndarray, truth: np.ndarray) -> float:
    """Objects match where they share over half of their union."""
    ours, theirs = (np.unique(each, return_inverse=True)[1].ravel() for each in (found, truth))
    shared = np.zeros((ours.max() + 1, theirs.max() + 1))
    np.add.at(shared, (ours, theirs), 1)
    overlap = (shared / (shared.sum(0) + shared.sum(1)[:, None] - shared))[1:, 1:]
    return float(2 * (overlap > 0.5).sum() / sum(overlap.shape))


def tissues(folder: Path, seed: str) -> Iterator[tuple[str, ...]]:
    script = DATA.parent / "yardsticks/phantom.py"
    subprocess.run([sys.executable, script, folder, seed], check=True)
    dice, mask, labels = runpy.run_path(str(script))["dice"], folder / "mask.nii", folder / "l.nii"

    def score() -> str:
        pair = (np.asarray(nibabel.load(path).dataobj) for path in (labels, folder / "truth.nii"))
        return " ".join(f"{each:.3f}" for each in dice(*pair))

    for name in ("crisp", "template"):
        scan = folder / f"{name}.nii"
        plain = [*OURS, scan, "-k", 3, "-o", labels, "--force"]
        whole_process([*plain, "--mask", mask, *BOTH])  # Compiles the kernels.
        for title, command in (
            ("plain", [*plain, "--mask", mask]),
            ("both corrections", [*plain, "--mask", mask, *BOTH]),
            ("both, and no mask", [*plain, "--ignore-background", *BOTH]),
            ("N4, then Atropos", [sys.executable, "-c", ATROPOS, scan, mask, labels]),
        ):
            seconds = whole_process(command)[0]
            yield f"{name}, seed {seed}", title, score(), f"{seconds:.1f} s"


def nuclei(folder: Path) -> Iterator[tuple[str, ...]]:
    picture, found = DATA / "cells/nuclei.tif", folder / "objects.tif"
    truth = tifffile.imread(picture.with_name("nuclei_truth.tif"))
    ours = [*OURS, picture, "--object-map", found, "--force"]
    peer = [sys.executable, "-c", WATERSHED, picture, found]
    for title, command in (
        ("no setting", ours),
        ("both corrections", [*ours, *BOTH]),
        ("Otsu and a watershed", [*peer, "plain"]),
        ("the same, with the light evened", [*peer, "even"]),
    ):
        seconds = whole_process(command)[0]
        score = f1_at_half_overlap(tifffile.imread(found), truth)
        yield "nuclei", title, f"{score:.3f}", f"{seconds:.1f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for seed in sys.argv[1:] or ["0"] for row in tissues(Path(scratch), seed)]
        print_table(("K=3", "", "Dice of fluid, grey and white", "whole process"), rows)
        print_table(("", "", "F1 at half overlap", "whole process"), nuclei(Path(scratch)))
