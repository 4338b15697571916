"""The time that `fastlink plan` expects, beside the time that `fastlink link` then takes."""

import json
import subprocess
import sys

from bench.process import BY_AREA, warm_stopwatch
from bench.report import make_parser, report
from bench.sets import census_folder

JOBS = (
    ("all pairs", 30, ()),
    ("by area", 1098, BY_AREA),
    ("no options", 1098, ()),
    ("by area", 5490, BY_AREA),
    ("no options", 5490, ()),
)


def main() -> None:
    options, rows = make_parser(__doc__).parse_args(), []
    with warm_stopwatch() as stopwatch:
        for name, areas, flags in JOBS:
            with census_folder(None, areas) as folder:
                command = [
                    sys.executable,
                    "-m",
                    "fastlink",
                    "plan",
                    folder / "a.csv",
                    folder / "b.csv",
                    *flags,
                    "--json",
                ]
                plan = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
                seconds = stopwatch.link(folder, flags).usage.seconds
            expected = plan["expected_seconds"]
            rows.append(
                {
                    "job": name,
                    "areas": areas,
                    "expected": expected,
                    "taken": seconds,
                    "ratio": expected / seconds,
                }
            )
    report(rows, options.json, decimals=2)


if __name__ == "__main__":
    main()
