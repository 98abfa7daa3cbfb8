"""kmeans-studio shortcut. pyshortcuts makes the menu's entry, and knows nothing of file types."""

import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import click

from kmeans_studio.cli import console

_NAME = "k-means Studio"
_MIME = "application/x-kmeans-studio"
_MIME_PACKAGE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_MIME}">
    <comment>{_NAME} work</comment>
    <glob pattern="*.kmeans"/>
  </mime-type>
</mime-info>
"""


@click.command()
def shortcut() -> None:
    """Add the app to the desktop's menu, and have .kmeans files open in it."""
    with console.attempt():
        add = {"win32": _on_windows, "darwin": _on_macos}.get(sys.platform, _on_linux)
        console.note(f"Added {add()}.")


def _icon(suffix: str) -> Path:
    from PIL import Image

    target = Path(click.get_app_dir("kmeans-studio"), f"icon{suffix}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with (files("kmeans_studio.resources") / "icon.png").open("rb") as stream:
        Image.open(stream).save(target)
    return target


def _entry(python: str, arguments: str, icon: Path) -> Path:
    from pyshortcuts import make_shortcut

    # On macOS, pyshortcuts can build it only on the desktop, or for all users.
    on_desktop = sys.platform == "darwin"
    made = make_shortcut(
        f"-m kmeans_studio {arguments}",
        name=_NAME,
        description="k-means for tables, photos and scans",
        icon=str(icon),
        terminal=False,
        desktop=on_desktop,
        startmenu=not on_desktop,
        executable=python,
    )
    return Path(made.desktop_dir if on_desktop else made.startmenu_dir, made.target)


def _tell_desktop(*command: str | Path) -> None:
    """A desktop that lacks the tool notices the change at the next login."""
    with suppress(OSError):
        subprocess.run(command, capture_output=True)


def _on_linux() -> Path:
    entry = _entry(f'"{sys.executable}"', "%F", _icon(".png"))
    text = entry.read_text("utf-8").replace(f"Name={entry.stem}", f"Name={_NAME}")
    entry.write_text(f"{text}MimeType={_MIME};\nCategories=Science;\n", "utf-8")
    types = entry.parent.with_name("mime")
    (types / "packages").mkdir(parents=True, exist_ok=True)
    (types / "packages/kmeans-studio.xml").write_text(_MIME_PACKAGE, "utf-8")
    _tell_desktop("update-mime-database", types)
    _tell_desktop("update-desktop-database", entry.parent)
    return entry


def _on_windows() -> Path:
    # Unlike python.exe, it opens no console.
    python, icon = str(Path(sys.executable).with_name("pythonw.exe")), _icon(".ico")
    entry = _entry(python, "", icon)
    if sys.platform == "win32":
        import winreg

        for key, value in {
            ".kmeans": "kmeans-studio.work",
            "kmeans-studio.work": f"{_NAME} work",
            r"kmeans-studio.work\DefaultIcon": str(icon),
            r"kmeans-studio.work\shell\open\command": f'"{python}" -m kmeans_studio "%1"',
        }.items():
            winreg.SetValue(
                winreg.HKEY_CURRENT_USER, rf"Software\Classes\{key}", winreg.REG_SZ, value
            )
    return entry.replace(entry.with_stem(_NAME))


def _on_macos() -> Path:
    import plistlib

    made = _entry(shlex.quote(sys.executable), '"$@"', _icon(".icns"))
    info, script = made / "Contents/Info.plist", made / "Contents/Resources/document.wflow"
    kinds = [{"CFBundleTypeExtensions": ["kmeans"], "CFBundleTypeRole": "Editor"}]
    described = plistlib.loads(info.read_bytes()) | {"CFBundleDocumentTypes": kinds}
    info.write_bytes(plistlib.dumps(described))
    workflow = plistlib.loads(script.read_bytes())
    # Automator then hands over the opened files as arguments.
    workflow["actions"][0]["action"]["ActionParameters"]["inputMethod"] = 1
    script.write_bytes(plistlib.dumps(workflow))
    _tell_desktop("codesign", "--force", "--deep", "--sign", "-", made)
    bundle = Path.home() / "Applications" / f"{_NAME}.app"
    shutil.rmtree(bundle, ignore_errors=True)
    bundle.parent.mkdir(exist_ok=True)
    return Path(shutil.move(made, bundle))
