"""The command `demo`."""

import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import fastlink
from fastlink.cli.command import Command, Figures, add_flags
from fastlink.cli.evaluate import EVALUATE
from fastlink.cli.linking import DEDUPE, LINK
from fastlink.errors import OptionError, OutputError
from fastlink.job.journal import Journal
from fastlink.job.options import METHODS, Running

FIELDS = ("surname", "name", "sex", "birth_day", "birth_month", "birth_year")


def _add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="keep the files and the run in this new folder")
    parser.add_argument(
        "--areas", metavar="N", type=int, default=1098, help="of about 170 people (default: 1098)"
    )
    parser.add_argument(
        "--duplicates",
        metavar="SHARE",
        type=float,
        default=0.0,
        help="count this share of the census's people twice, half of them elsewhere, and dedupe it first",
    )
    parser.add_argument("--households", action="store_true", help="number the households, and link them too")
    parser.add_argument("--method", choices=METHODS, help=f"(default: {METHODS[0]})")
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="of the generator (default: 0)")
    add_flags(parser, Running)


def _run(options: dict[str, Any]) -> Figures:
    if options["areas"] < 1 or options["seed"] < 0 or not 0 <= options["duplicates"] <= 1:
        raise OptionError("--areas must be 1 or more, --seed 0 or more, and --duplicates from 0 to 1.")
    running = {name: options[name] for name in ("workers", "scheduler", "work_dir")}
    running["progress"] = not options["quiet"]
    running["household"] = "household" if options["households"] else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options["out"] or scratch)
        figures: dict[str, Any] = {"population": _generate(folder, options)}
        job: dict[str, Any] = {"on": FIELDS, "block": "area"}
        start = time.perf_counter()
        if options["duplicates"]:
            people = fastlink.dedupe(folder / "a.csv", out=folder / "people", **running)
            figures["dedupe"] = people.summary
            job = {"exclude_a": folder / "people" / "surplus.arrow"}  # the record kept may be in another area
        linked = fastlink.link(
            folder / "a.csv", folder / "b.csv", out=folder / "run", method=options["method"], **job, **running
        )
        figures |= {"seconds": time.perf_counter() - start, "run": linked.summary}
        return figures | {"scores": fastlink.evaluate(linked, folder / "truth.csv")}


def _generate(folder: Path, options: dict[str, Any]) -> int:
    from fastlink.verbs.demo.files import write_census

    try:
        if folder.exists() and any(folder.iterdir()):
            raise OutputError(f"{folder} is not empty. Give --out a new folder.")
        Journal(not options["quiet"]).say(f"making a census and its survey of {options['areas']:,} areas")
        return write_census(
            folder, **{name: options[name] for name in ("areas", "duplicates", "households", "seed")}
        )
    except OSError as error:
        raise OutputError(
            f"cannot write {folder}: {error.strerror or error}. Choose another --out."
        ) from error


def _summary(figures: Figures) -> str:
    runs = [DEDUPE.summary(figures["dedupe"])] if "dedupe" in figures else []
    took = f"linked in {figures['seconds']:.1f} s; against the truth, of {figures['population']:,} people:"
    return "\n\n".join(
        [*runs, LINK.summary(figures["run"]), f"{took}\n{EVALUATE.summary(figures['scores'])}"]
    )


DEMO = Command(
    "Make a census-sized pair of files, link them, and score the result.", _add_options, _run, _summary
)
