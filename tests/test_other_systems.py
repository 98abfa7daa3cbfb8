"""Setting up, the desktop's menu, and what other people's systems do differently."""

import ast
import configparser
import errno
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pyshortcuts
import pytest
from PIL import Image

import start
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.images.read import read_picture


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "SUDO_USER"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def steps(monkeypatch, tmp_path):
    """The commands that setting up would run."""
    run = []
    monkeypatch.setattr(start, "set_up", lambda _, *words: run.append(" ".join(map(str, words))))
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "SCRIPTS", tmp_path / "bin")
    return run


def test_an_old_python_can_read_the_starter():
    assert ast.parse(Path(start.__file__).read_text(), feature_version=(3, 8)).body


@pytest.mark.parametrize("minor", [9, 10])
def test_an_old_python_has_uv_find_another(steps, monkeypatch, minor):
    monkeypatch.setattr(start, "sys", SimpleNamespace(version_info=(3, minor), executable="old"))
    monkeypatch.setenv("PATH", "")
    start.install_project(".")
    assert steps[1].endswith("pip install uv")
    assert "uv run --no-project --python >=3.11,<3.15 python -m venv" in steps[2]


def test_setting_up_compiles_the_kernels_and_happens_once(steps):
    start.install_project(".")
    start.install_project(".")
    assert (len(steps), steps[-1].endswith("warm_up()")) == (3, True)


def test_a_step_is_quiet_unless_it_fails(capfd):
    start.set_up("talking", sys.executable, "-c", "print('noise')")
    assert capfd.readouterr() == ("", "Setting up k-means Studio: talking...\n")
    with pytest.raises(SystemExit, match="failed"):
        start.set_up("failing", sys.executable, "-c", "raise SystemExit('the cause')")
    assert "the cause" in capfd.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="it writes a real .desktop file")
def test_the_menu_entry_on_linux(cli, home):
    assert cli("shortcut").exit_code == 0
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(next((home / ".local/share/applications").glob("*.desktop")))
    entry = parser["Desktop Entry"]
    assert (entry["Name"], entry["Terminal"]) == ("k-means Studio", "false")
    assert shlex.split(entry["Exec"]) == [sys.executable, "-m", "kmeans_studio", "%F"]
    assert Image.open(entry["Icon"]).size == (256, 256)
    types = (home / ".local/share/mime/packages/kmeans-studio.xml").read_text()
    assert "*.kmeans" in types
    assert entry["MimeType"].rstrip(";") in types


def test_the_menu_entry_on_windows_opens_no_console(cli, home, monkeypatch):
    (home / "k-means_Studio.lnk").touch()
    make = MagicMock(return_value=SimpleNamespace(startmenu_dir=home, target="k-means_Studio.lnk"))
    registry = MagicMock()
    monkeypatch.setattr(pyshortcuts, "make_shortcut", make)
    monkeypatch.setitem(sys.modules, "winreg", registry)
    windows = SimpleNamespace(platform="win32", executable="C:/env/python.exe")
    monkeypatch.setattr("kmeans_studio.cli.shortcut.sys", windows)
    assert cli("shortcut").exit_code == 0
    assert Path(make.call_args.kwargs["executable"]).name == "pythonw.exe"
    assert Image.open(make.call_args.kwargs["icon"]).format == "ICO"
    values = {call.args[1]: call.args[3] for call in registry.SetValue.call_args_list}
    kind = values[r"Software\Classes\.kmeans"]
    assert values[rf"Software\Classes\{kind}\shell\open\command"].endswith(
        'pythonw.exe" -m kmeans_studio "%1"'
    )
    assert (home / "k-means Studio.lnk").exists()


def test_the_app_on_macos_takes_saved_work(cli, home, monkeypatch):
    from pyshortcuts import darwin

    # It copies a stub from /System, which only a Mac has.
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda path: "Automator" in str(path) or exists(path))
    monkeypatch.setattr(darwin, "shutil", SimpleNamespace(copy=lambda _, to: Path(to).touch()))
    monkeypatch.setattr(pyshortcuts, "make_shortcut", darwin.make_shortcut)
    mac = SimpleNamespace(platform="darwin", executable="/my env/python")
    monkeypatch.setattr("kmeans_studio.cli.shortcut.sys", mac)
    assert cli("shortcut").exit_code == 0
    contents = home / "Applications/k-means Studio.app/Contents"
    (kind,) = plistlib.loads((contents / "Info.plist").read_bytes())["CFBundleDocumentTypes"]
    assert kind["CFBundleTypeExtensions"] == ["kmeans"]
    script = (contents / "Resources/document.wflow").read_text()
    assert "'/my env/python' -m kmeans_studio \"$@\"" in script


def test_a_name_that_the_output_cannot_spell(tmp_path):
    rows = "".join(f"{n % 3 * 9 + n / 50},{n % 3 + n / 70}\n" for n in range(30))
    (tmp_path / "t.csv").write_text("věk,收入\n" + rows, "utf-8")
    command = [sys.executable, "-m", "kmeans_studio", "cluster", tmp_path / "t.csv"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, rb"v\u011bk" in done.stdout) == (0, True)


def test_a_drive_that_gives_every_file_the_inode_0(tmp_path, monkeypatch):
    real = Path.stat

    def stat(path, **how):
        mode, _, *rest = real(path, **how)
        return os.stat_result((mode, 0, *rest))

    source, target = tmp_path / "in", tmp_path / "out"
    source.touch()
    target.touch()
    monkeypatch.setattr(Path, "stat", stat)
    write_bytes(target, b"new", [source])
    assert target.read_bytes() == b"new"
    with pytest.raises(InputError, match="is an input"):
        write_bytes(source, b"new", [source])


def refuse(*_, **__):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_a_drive_that_refuses_chmod(tmp_path, monkeypatch):
    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(shutil, "copymode", refuse)
    write_bytes(tmp_path / "out", b"new")
    assert (tmp_path / "out").read_text() == "new"


def test_a_file_that_is_open_in_excel(tmp_path, monkeypatch):
    (tmp_path / "out.xlsx").write_text("old")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(InputError, match=r"out\.xlsx.*Close it"):
        write_bytes(tmp_path / "out.xlsx", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_opencv_without_utils_logging(tmp_path, monkeypatch):
    import cv2

    pixels = np.arange(48, dtype=np.uint16).reshape(4, 4, 3) * 1000
    cv2.imwrite(str(tmp_path / "deep.png"), pixels)
    monkeypatch.delattr(cv2.utils, "logging", raising=False)
    monkeypatch.setattr(cv2, "setLogLevel", lambda _: None, raising=False)
    assert np.array_equal(read_picture(tmp_path / "deep.png").values, pixels[..., ::-1])


def test_no_font_is_installed_on_windows(qapp, tmp_path, monkeypatch):
    from qtawesome import iconic_font

    from kmeans_studio.ui.widgets import theme

    profile = {"WINDIR": str(tmp_path), "LOCALAPPDATA": str(tmp_path)}
    windows = SimpleNamespace(**vars(os) | {"name": "nt", "environ": profile})
    monkeypatch.setattr(iconic_font, "os", windows)
    assert not theme._icon_font.__wrapped__().icon("mdi6.close").isNull()
    assert list(tmp_path.iterdir()) == []
