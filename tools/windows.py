"""Runs Windows' own Python on this checkout, under Wine: `python dev.py windows ARGUMENTS`.

It has Microsoft's C library and the Windows wheels, so arithmetic, paths, encodings and processes
are those of Windows. Locks, signals and windows are Wine's.
"""

import os
import shutil
import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from typing import BinaryIO

ROOT = Path(__file__).resolve().parent.parent
HOME = Path(os.environ.get("COVEY_WINDOWS") or ROOT / ".venv-windows").resolve()
PYTHON = HOME / "python"
VERSION = "3.11"  # Later ones call functions that Debian 12's Wine lacks.
CANNOT_SET_UP = 77
WINDOWS_ONLY = ["colorama", "tzdata"]
"""What other packages need there. pip goes by this machine in reading their conditions."""

ENVIRONMENT = os.environ | {
    "WINEPREFIX": str(HOME / "wine"),
    "WINEDEBUG": "-all",
    # Microsoft's C library before Wine's, and no dialogs that offer .NET, a browser or a debugger.
    "WINEDLLOVERRIDES": "ucrtbase=native,builtin;mscoree,mshtml,winedbg.exe=",
    "WINEPATH": f"Z:{PYTHON / 'Library' / 'bin'}",
    "PYTHONPATH": f"Z:{ROOT / 'src'}",
    "PYTHONDONTWRITEBYTECODE": "",  # Or each process would compile NumPy and Numba anew.
    "PYTHONPYCACHEPREFIX": f"Z:{HOME / 'bytecode'}",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
}


def requirements(with_tests: bool) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    chosen = ["game", "inspect", "cluster", "data", "dev"] if with_tests else []
    listed = [*project["dependencies"], *(each for name in chosen for each in extras[name])]
    return [each for each in listed if not each.startswith("covey[")] + WINDOWS_ONLY


def quietly(*command: str | Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def set_up(wanted: list[str]) -> None:
    stamp = HOME / "installed.txt"
    if not stamp.exists():
        print(f"Installing Windows' Python in {HOME} ...", file=sys.stderr, flush=True)
        shutil.rmtree(PYTHON, ignore_errors=True)
        HOME.mkdir(parents=True, exist_ok=True)
        source = ["--platform", "win-64", "--channel", "conda-forge", f"python={VERSION}"]
        quietly("micromamba", "create", "--quiet", "--yes", "--prefix", PYTHON, *source)
        for forwarder in PYTHON.rglob("api-ms-win-*.dll"):  # These clash with Wine's.
            forwarder.unlink()
        quietly("wine", "winecfg", "-v", "win10", env=ENVIRONMENT)
        stamp.touch()
    if not set(wanted) <= set(stamp.read_text().splitlines()):
        target = ["--target", str(PYTHON / "Lib" / "site-packages"), "--upgrade", "--no-compile"]
        wheels = ["--platform=win_amd64", f"--python-version={VERSION}", "--only-binary=:all:"]
        calm = ["--quiet", "--disable-pip-version-check", "--no-warn-conflicts"]
        quietly(sys.executable, "-m", "pip", "install", *calm, *target, *wheels, *wanted)
        stamp.write_text("\n".join(wanted))
    # Covey runs from the checkout, so nothing else tells `covey --version` what it is.
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    metadata = PYTHON / "Lib" / "site-packages" / "covey.dist-info" / "METADATA"
    metadata.parent.mkdir(exist_ok=True)
    metadata.write_text(f"Metadata-Version: 2.1\nName: covey\nVersion: {version}\n")


def relay(source: BinaryIO, target: BinaryIO) -> None:
    while chunk := os.read(source.fileno(), 65536):
        os.write(target.fileno(), chunk)


def main(arguments: list[str]) -> int:
    try:
        set_up(requirements("pytest" in arguments))
    except (OSError, subprocess.CalledProcessError) as error:
        needs = "It needs Linux on x86-64, with wine, micromamba and pip."
        print(f"Cannot set up Windows' Python: {error}\n{needs}", file=sys.stderr)
        return CANNOT_SET_UP
    # Under Wine, Python can start only if its standard streams are pipes.
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = ["wine", PYTHON / "python.exe", *arguments]
    process = subprocess.Popen(command, cwd=ROOT, env=ENVIRONMENT, **pipes)
    process.stdin.close()
    streams = (process.stdout, sys.stdout), (process.stderr, sys.stderr)
    relays = [threading.Thread(target=relay, args=pair, daemon=True) for pair in streams]
    for thread in relays:
        thread.start()
    status = process.wait()
    for thread in relays:
        thread.join(0.5)  # Wine's services may hold the pipe open.
    return status
