"""Run Covey from a clone, setting up a virtual environment first if need be.

    python dev.py demo [NAME] [OPTIONS]   a demo; swarm by default
    python dev.py test [OPTIONS]          the tests
    python dev.py check                   ruff, mypy, import-linter and the manual's build
    python dev.py bench [OPTIONS]         the benchmarks
    python dev.py windows [ARGUMENTS]     Windows' Python with these arguments, under Wine

The environment is `.venv`, or the folder that COVEY_VENV names.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("COVEY_VENV") or ROOT / ".venv").resolve()
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {"demo": "game", "test": "dev", "check": "dev", "bench": "bench"}


def run(tool: str, *arguments: str) -> None:
    process = subprocess.Popen([str(SCRIPTS / tool), *arguments], cwd=ROOT)
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            continue  # The tool got the Ctrl-C too, and ends in its own way.
    if process.returncode:
        sys.exit(process.returncode)


def set_up(extra: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"covey-{extra}.stamp"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing Covey and its '{extra}' extra in {VENV} ...", file=sys.stderr, flush=True)
    if not any(SCRIPTS.glob("pip*")) and subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("Cannot make a virtual environment. On Debian or Ubuntu, install python3-venv.")
    quietly = ["--quiet", "--disable-pip-version-check"]
    run("python", "-m", "pip", "install", *quietly, "--editable", f".[{extra}]")
    stamp.write_text(wanted)


def main() -> None:
    command, *options = sys.argv[1:] or [""]
    if command not in [*EXTRAS, "windows"]:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Covey needs Python 3.11 or later.")
    if command == "windows":
        from tools import windows

        sys.exit(windows.main(options))
    set_up(EXTRAS[command])
    if command == "demo":
        named = options and not options[0].startswith("-")
        run("python", "-m", "covey", "demo", *([] if named else ["swarm"]), *options)
    elif command == "test":
        run("python", "-m", "pytest", "-q", "--numprocesses=auto", "--maxprocesses=4", *options)
    elif command == "bench":
        run("python", "-m", "benchmarks", *options)
    else:
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy", "--strict", "src")
        run("lint-imports")
        run("mkdocs", "build", "--strict")


if __name__ == "__main__":
    main()
