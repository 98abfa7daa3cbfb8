"""Sets up k-means Studio in .venv, then runs it. Needs only Python 3.11 or newer.

python3 start.py [ARGUMENTS]        the window, or any kmeans-studio command
python3 start.py test [ARGUMENTS]   the tests
python3 start.py check              ruff, mypy and import-linter
"""

import ctypes
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = Path(sysconfig.get_path("scripts", "venv", {"base": str(VENV)}))

# What Qt loads and does not ship, with the Debian package of each.
QT_LIBRARIES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


def set_up(*command: str | Path) -> None:
    """Its output goes to standard error, which leaves standard output to the product."""
    words = [str(word) for word in command]
    print("Setting up:", *words, file=sys.stderr)
    if subprocess.run(words, stdout=sys.stderr, cwd=ROOT).returncode:
        sys.exit("That step failed. Mend the cause shown above, then run this again.")


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages() -> None:
    if sys.platform != "linux":
        return
    missing = [package for library, package in QT_LIBRARIES.items() if not loads(library)]
    if importlib.util.find_spec("ensurepip") is None:
        missing.append(f"python3.{sys.version_info.minor}-venv")
    if not missing:
        return
    if not shutil.which("apt-get"):
        print("The window needs your system's packages for:", *missing, file=sys.stderr)
        return
    sudo = ("sudo",) if os.geteuid() else ()
    apt = (*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get")
    set_up(*apt, "update")
    set_up(*apt, "install", "--yes", "--no-install-recommends", *missing)


def install_project(requirement: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed{requirement[1:]}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not shutil.which("pip", path=SCRIPTS):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    set_up(SCRIPTS / "python", "-m", "pip", "install", "--editable", requirement)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("k-means Studio needs Python 3.11 or newer.")
    task = arguments[0] if arguments else ""
    install_system_packages()
    install_project(".[test]" if task in ("test", "check") else ".")
    if task == "test":
        return subprocess.call([SCRIPTS / "python", "-m", "pytest", *arguments[1:]], cwd=ROOT)
    if task == "check":
        checks = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))
        return max(subprocess.call([SCRIPTS / tool, *rest], cwd=ROOT) for tool, *rest in checks)
    command = [str(SCRIPTS / "kmeans-studio"), *arguments]
    if os.name == "posix":
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
