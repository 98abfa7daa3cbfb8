"""Whole commands on large volumes, beside the script that one would write with scikit-learn.

Run: python -m benchmarks.segment
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import print_table, whole_process

# In a process of its own, since a child's peak memory starts from its parent's.
MAKE = """
import sys, nibabel, numpy as np
from kmeans_studio.jobs.samples.pictures import phantom
path, slices, kind = sys.argv[1], int(sys.argv[2]), sys.argv[3]
random, head = np.random.default_rng(0), phantom(512).astype("f4") * 14
noise = random.standard_normal((512 + slices, 512), "f4") * 40
volume = np.empty((slices, 512, 512), kind)
for at, gain in enumerate(np.linspace(0.9, 1.1, slices, dtype="f4")):
    volume[at] = np.abs(head + noise[at : at + 512]) * gain
nibabel.save(nibabel.Nifti1Image(volume.T, np.eye(4)), path)
"""
PEER = """
import sys, nibabel, numpy as np
from sklearn.cluster import KMeans
image = nibabel.load(sys.argv[1])
values = image.get_fdata(dtype="f4").reshape(-1, 1, order="F")
labels = KMeans(4, random_state=0).fit_predict(values)
labels = (labels + 1).astype("u1").reshape(image.shape, order="F")
nibabel.save(nibabel.Nifti1Image(labels, image.affine), sys.argv[2])
"""
PEER_SLICES = 100
MOST_MEGABYTES = 1500
MOST_CORRECTED = 2500


def rows(folder: Path) -> Iterator[tuple[str, ...]]:
    scan, labels = folder / "scan.nii", folder / "labels.nii.gz"
    ours = [sys.executable, "-m", "kmeans_studio", "segment", scan, "-o", labels, "--force"]
    for kind, name in (("uint16", "16-bit"), ("float32", "float")):
        subprocess.run([sys.executable, "-c", MAKE, scan, str(PEER_SLICES), kind], check=True)
        whole_process([*ours, "--stats", folder / "table.csv"])  # Compiles the kernels.
        seconds, megabytes = whole_process(ours)
        peer, peer_megabytes = whole_process([sys.executable, "-c", PEER, scan, labels])
        yield (
            f"512x512x{PEER_SLICES} {name}",
            f"{seconds:.1f} s, {megabytes:.0f} MB",
            f"{peer:.1f} s, {peer_megabytes:.0f} MB",
            f"{peer / seconds:.1f}x as fast (target 2x)",
        )
        subprocess.run([sys.executable, "-c", MAKE, scan, "400", kind], check=True)
        everything = ["--ignore-background", "--smooth", 1, "--stats", folder / "table.csv"]
        for title, options, most in (
            ("", [], MOST_MEGABYTES),
            (", no background, smoothed, with the table", everything, MOST_MEGABYTES),
            (
                ", no background, with both corrections",
                ["--correct-shading", "--denoise", "--ignore-background"],
                MOST_CORRECTED,
            ),
        ):
            seconds, megabytes = whole_process([*ours, *options])
            target = f"target under {most} MB" if kind == "uint16" else "target: it works"
            yield f"512x512x400 {name}{title}", f"{seconds:.1f} s, {megabytes:.0f} MB", "", target


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = ("NIfTI to labels.nii.gz, K=4", "kmeans-studio segment", "scikit-learn script", "")
        print_table(header, rows(Path(scratch)))
