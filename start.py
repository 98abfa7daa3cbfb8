"""Sets up k-means Studio in .venv, then runs it. Any Python from 3.8 on can start this.

python3 start.py [ARGUMENTS]        the window, or any kmeans-studio command
python3 start.py test [ARGUMENTS]   the tests
python3 start.py check              ruff, mypy and import-linter
"""

# /// script
# requires-python = ">=3.11,<3.15"
# ///

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = "Scripts" if os.name == "nt" else "bin"
SCRIPTS = VENV / BIN
# The Pythons for which every library has wheels. The lines above say the same to `uv run`.
OLDEST, TOO_NEW = (3, 11), (3, 15)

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


def set_up(doing: str, *command: str | Path) -> None:
    """One line of progress on standard error. The command's own output shows only if it fails."""
    line, began = f"Setting up k-means Studio: {doing}...", time.monotonic()
    print(line, end="", file=sys.stderr, flush=True)
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=ROOT)
        while process.poll() is None:
            time.sleep(0.1)
            if sys.stderr.isatty():
                print(f"\r{line} {time.monotonic() - began:.0f} s", end="", file=sys.stderr)
        print(file=sys.stderr)
        if process.returncode:
            log.seek(0)
            print(log.read().decode(errors="replace"), file=sys.stderr)
            sys.exit(
                "That step failed. Mend the cause shown above, then run this again. "
                "docs/install.md lists the systems that it can't be installed on."
            )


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
    if importlib.util.find_spec("ensurepip") is None and not shutil.which("pip", path=str(SCRIPTS)):
        missing.append(f"python3.{sys.version_info[1]}-venv")
    if not missing:
        return
    if not shutil.which("apt-get"):
        print("The window needs your system's packages for:", *missing, file=sys.stderr)
        return
    sudo = ("sudo",) if os.geteuid() else ()
    if sudo:
        print("Installing these needs your password:", *missing, file=sys.stderr)
        subprocess.call([*sudo, "true"])
    apt = (*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get")
    set_up("listing system packages", *apt, "update")
    set_up("installing system packages", *apt, "install", "-y", "--no-install-recommends", *missing)


def suitable_python() -> tuple[str | Path, ...]:
    """This one or, through uv, another that is on the computer or that uv downloads."""
    if OLDEST <= tuple(sys.version_info[:2]) < TOO_NEW:
        return (sys.executable,)
    tools = VENV / "uv"
    uv = shutil.which("uv") or shutil.which("uv", path=str(tools / BIN))
    if uv is None:
        set_up("making room for uv", sys.executable, "-m", "venv", tools)
        set_up("installing uv", tools / BIN / "python", "-m", "pip", "install", "uv")
    wanted = ">={}.{},<{}.{}".format(*OLDEST, *TOO_NEW)
    return (uv or tools / BIN / "uv", "run", "--no-project", "--python", wanted, "python")


def install_project(requirement: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp, python = VENV / f"installed{requirement[1:]}", SCRIPTS / "python"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not shutil.which("pip", path=str(SCRIPTS)):
        set_up("preparing Python", *suitable_python(), "-m", "venv", VENV)
    # Where a library has no wheel, building it would take an hour and then fail.
    pip = (python, "-m", "pip", "install", "--only-binary=:all:")
    set_up("installing libraries", *pip, "--editable", requirement)
    if requirement == ".":
        warm_up = "from kmeans_studio.jobs.warm_up import warm_up; warm_up()"
        set_up("compiling for this computer", python, "-c", warm_up)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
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
