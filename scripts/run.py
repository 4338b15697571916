#!/usr/bin/env python3
"""Set up .venv in this checkout, then run the demo, the tests or the linters in it.

python3 scripts/run.py demo [options of `fastlink demo`]
python3 scripts/run.py test [options of pytest]
python3 scripts/run.py lint
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)
TARGETS = {"demo": ".", "test": ".[test]", "lint": ".[lint]"}


def call(*command: object, folder: "Path | None" = ROOT) -> None:
    status = subprocess.call([str(part) for part in command], cwd=folder)
    if status:
        sys.exit(status)


def install(verb: str) -> None:
    """Does nothing, and so needs no network, while pyproject.toml and the checkout's place are unchanged."""
    stamp = VENV / f"installed-for-{verb}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"installing into {VENV}", file=sys.stderr)
    # Debian's Python cannot put pip into a new environment, so the pip outside does the installing.
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    own_pip = subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode == 0
    pip = (PYTHON, "-m", "pip") if own_pip else (sys.executable, "-m", "pip", "--python", PYTHON)
    call(*pip, "install", "--quiet", "--disable-pip-version-check", "--editable", TARGETS[verb])
    stamp.write_text(wanted)


def main(verb: str = "", *options: str) -> None:
    if verb not in TARGETS:
        sys.exit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("fastlink needs Python {}.{} or later. Run this script with one.".format(*OLDEST_PYTHON))
    install(verb)
    if verb == "demo":
        call(PYTHON, "-m", "fastlink", "demo", *options, folder=None)
    elif verb == "test":
        call(PYTHON, "-m", "pytest", *options)
    else:
        call(PYTHON, "-m", "ruff", "check")
        call(PYTHON, "-m", "ruff", "format", "--check")
        call(PYTHON, "-m", "mypy")


if __name__ == "__main__":
    main(*sys.argv[1:])
