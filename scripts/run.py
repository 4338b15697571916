#!/usr/bin/env python3
"""Set up .venv in this checkout, then run the demo, the tests or the linters in it.

python3 scripts/run.py demo [options of `fastlink demo`]
python3 scripts/run.py test [options of pytest]
python3 scripts/run.py lint
python3 scripts/run.py oldest [options of pytest]

`oldest` runs the tests in .venv-oldest, with each dependency at its lower bound in pyproject.toml.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST_PYTHON = (3, 11)
TARGETS = {"demo": ".", "test": ".[test,lint]", "lint": ".[test,lint]", "oldest": ".[test]"}


def call(*command: object, folder: "Path | None" = ROOT) -> None:
    status = subprocess.call([str(part) for part in command], cwd=folder)
    if status:
        sys.exit(status)


def lower_bounds() -> "list[str]":
    import tomllib  # not at the top, so that an older Python gets as far as being told so

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needs = project["dependencies"] + project["optional-dependencies"]["stats"]
    unbounded = [need for need in needs if ">=" not in need]
    if unbounded:
        sys.exit(f"Give {', '.join(unbounded)} a lower bound in pyproject.toml.")
    return [need.replace(">=", "==") for need in needs]


def install(verb: str, home: Path) -> Path:
    """Gives its Python. Needs no network while pyproject.toml and the checkout's place are unchanged."""
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = home / f"installed{TARGETS[verb]}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return python
    print(f"installing into {home}", file=sys.stderr)
    # Debian's Python cannot put pip into a new environment, so the pip outside does the installing.
    if not python.exists():
        venv.create(home, symlinks=os.name != "nt")
    own_pip = subprocess.run([python, "-m", "pip", "--version"], capture_output=True).returncode == 0
    pip = (python, "-m", "pip") if own_pip else (sys.executable, "-m", "pip", "--python", python)
    pins = lower_bounds() if verb == "oldest" else []
    call(*pip, "install", "--quiet", "--disable-pip-version-check", "--editable", TARGETS[verb], *pins)
    stamp.write_text(wanted)
    return python


def main(verb: str = "", *options: str) -> None:
    if verb not in TARGETS:
        sys.exit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("fastlink needs Python {}.{} or later. Run this script with one.".format(*OLDEST_PYTHON))
    home = ROOT / (".venv-oldest" if verb == "oldest" else ".venv")
    if verb == "oldest":
        if sys.version_info[:2] != OLDEST_PYTHON:
            sys.exit("The lower bounds are for Python {}.{}. Run this script with it.".format(*OLDEST_PYTHON))
        # Two versions of numba would overwrite each other's kernels in the checkout.
        os.environ.setdefault("NUMBA_CACHE_DIR", str(home / "kernels"))
    python = install(verb, home)
    if verb == "demo":
        call(python, "-m", "fastlink", "demo", *options, folder=None)
    elif verb in ("test", "oldest"):
        call(python, "-m", "pytest", "-n", "auto", "--maxprocesses", 4, "--dist", "worksteal", *options)
    else:
        call(python, "-m", "ruff", "check")
        call(python, "-m", "ruff", "format", "--check")
        call(python, "-m", "mypy")
        call(python.with_name("lint-imports"), "--no-cache")


if __name__ == "__main__":
    main(*sys.argv[1:])
