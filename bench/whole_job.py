"""The census job as a whole process, from CSV files to links on disk, beside Splink.

Every contender may use all cores, and first runs on a small census, which compiles kernels and bytecode.
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.process import BY_AREA
from bench.report import Row, make_parser, report
from bench.scores import f_measure, read_pairs, true_pairs
from bench.sets import add_census, census_folder
from bench.splink_setups import BIRTH, SAME_PAIRS
from bench.timing import Usage, time_process

TIGHT_RULES = replace(SAME_PAIRS, blocking=[["area", "surname"], ["area", "name"], ["area", *BIRTH]])

Command = Callable[[Path, Path], list[object]]  # from the folder of the files, and the links.csv to write


def fastlink_command(options: Sequence[str], folder: Path, out: Path) -> list[object]:
    output = "--out", out.parent, "--format", "csv", "--quiet"
    return [sys.executable, "-m", "fastlink", "link", folder / "a.csv", folder / "b.csv", *options, *output]


def run_once(command: Command, folder: Path, scratch: Path) -> tuple[Usage, Row]:
    with tempfile.TemporaryDirectory(dir=scratch) as out:
        usage = time_process(command(folder, Path(out) / "links.csv"), scratch / "bytecode")
        links, truth = read_pairs(Path(out) / "links.csv"), true_pairs(folder)
    f = f_measure(links, truth)
    return usage, {"F": f, "false and missed links": round((1 - f) * (len(links) + len(truth)))}


def measure(peers: dict[str, Command], ours: dict[str, Command], folder: Path, rounds: int) -> list[Row]:
    """Each contender's best time and greatest peak, over rounds in which they take turns."""
    contenders = ours | peers
    with tempfile.TemporaryDirectory() as scratch, census_folder(None, areas=10) as small:
        for command in contenders.values():
            run_once(command, small, Path(scratch))
        laps = [
            [run_once(command, folder, Path(scratch)) for command in contenders.values()]
            for _ in range(rounds)
        ]
    rows: dict[str, Row] = {
        name: {
            "job": name,
            **runs[0][1],
            "seconds": min(usage.seconds for usage, _ in runs),
            "peak MB": round(max(usage.peak_mb for usage, _ in runs)),
        }
        for name, runs in zip(contenders, zip(*laps, strict=True), strict=True)
    }
    for name in ours:
        rows[name] |= {
            f"times as fast as {peer}": rows[peer]["seconds"] / rows[name]["seconds"] for peer in peers
        }
    return list(rows.values())


def main() -> None:
    parser = make_parser(__doc__)
    add_census(parser)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender (default: 3)")
    options = parser.parse_args()
    peers: dict[str, Command] = {"Splink": SAME_PAIRS.command, "Splink, tight rules": TIGHT_RULES.command}
    jobs = {"by area": BY_AREA, "no options": (), "by area, beta": (*BY_AREA, "--method", "beta")}
    ours: dict[str, Command] = {
        f"fastlink, {job}": partial(fastlink_command, flags) for job, flags in jobs.items()
    }
    with census_folder(options.census, options.areas) as folder:
        report(measure(peers, ours, folder, options.rounds), options.json, ["splink", "duckdb"], decimals=4)


if __name__ == "__main__":
    main()
