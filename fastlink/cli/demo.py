"""Make a census-sized pair of files, link them, and score the result."""

import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import fastlink
from fastlink.cli import evaluate, flags, link
from fastlink.errors import OptionError, OutputError
from fastlink.job.settings import METHODS
from fastlink.journal import Journal

FIELDS = ("surname", "name", "sex", "birth_day", "birth_month", "birth_year")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="keep the files and the run in this new folder")
    parser.add_argument(
        "--areas", metavar="N", type=int, default=1098, help="of about 170 people (default: 1098)"
    )
    parser.add_argument("--method", choices=METHODS, help=f"(default: {METHODS[0]})")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the generator (default: 0)")
    flags.add_workers(parser)


def run(options: dict[str, Any]) -> dict[str, Any]:
    from fastlink.census.files import write_census

    if options["areas"] < 1 or options["seed"] < 0:
        raise OptionError("--areas must be 1 or more, and --seed 0 or more.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options["out"] or scratch)
        try:
            if folder.exists() and any(folder.iterdir()):
                raise OutputError(f"{folder} is not empty. Give --out a new folder.")
            Journal(not options["quiet"]).say(f"making a census and its survey of {options['areas']:,} areas")
            write_census(folder, areas=options["areas"], seed=options["seed"])
        except OSError as error:
            raise OutputError(
                f"cannot write {folder}: {error.strerror or error}. Choose another --out."
            ) from error
        start = time.perf_counter()
        linked = fastlink.link(
            folder / "a.csv",
            folder / "b.csv",
            out=folder / "run",
            on=FIELDS,
            block="area",
            progress=not options["quiet"],
            **{name: options[name] for name in ("method", "workers", "scheduler", "work_dir")},
        )
        seconds = time.perf_counter() - start
        return {
            "seconds": seconds,
            "run": linked.summary,
            "scores": fastlink.evaluate(linked, folder / "truth.csv"),
        }


def summary(figures: dict[str, Any]) -> str:
    took = f"linked in {figures['seconds']:.1f} s; against the truth:"
    return "\n".join([link.summary(figures["run"]), "", took, evaluate.summary(figures["scores"])])
