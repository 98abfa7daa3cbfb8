"""Writes land whole or not at all, and say why not."""

import errno
import os

import numpy as np
import pytest
from PIL import Image

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import write_bytes


@pytest.fixture(
    params=["cluster .csv", "cluster .xlsx", "compress .png", "segment .nii.gz", "segment .tif"]
)
def job(request, tmp_path):
    """A command that would replace an existing output."""
    command, suffix = request.param.split()
    numbers = np.random.default_rng(0).integers(0, 255, (40, 3), np.uint8)
    source = tmp_path / ("in.npy" if command == "cluster" else "in.png")
    np.save(source, numbers) if command == "cluster" else Image.fromarray(numbers).save(source)
    target = tmp_path / f"out{suffix}"
    target.write_text("old")
    return (command, source, "-k", 3, "-o", target, "--force"), target


@pytest.mark.parametrize(
    ("fault", "cause", "status"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "no space left", 1),
        (OSError(errno.EROFS, os.strerror(errno.EROFS)), "read-only", 1),
        (KeyboardInterrupt, "Interrupted", 130),
    ],
)
def test_a_failed_write_names_the_file_and_harms_nothing(
    cli, job, monkeypatch, fault, cause, status
):
    command, target = job

    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    done = cli(*command)
    assert done.exit_code == status
    assert cause in done.stderr
    assert target.name in done.stderr or status == 130
    assert target.read_text() == "old"
    assert len(list(target.parent.iterdir())) == 2


def test_an_input_is_spared_under_any_name(tmp_path):
    source = tmp_path / "source"
    source.write_text("kept")
    (tmp_path / "twin").hardlink_to(source)
    with pytest.raises(InputError, match="is an input"):
        write_bytes(tmp_path / "twin", b"", [source])
    assert source.read_text() == "kept"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere.*folder does not exist"):
        write_bytes(tmp_path / "nowhere/out.csv", b"")
