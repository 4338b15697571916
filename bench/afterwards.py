"""Peak memory of the verbs on a finished run, and their time against a plain reading. It needs no peer."""

import sys
import tempfile
from pathlib import Path

from bench.process import BY_AREA, Stopwatch, warm_stopwatch
from bench.report import make_parser, report
from bench.scale import census_of
from bench.sets import census_folder
from bench.timing import Usage, time_process

# Every cell as text, a batch at a time, and nothing done with it.
READ = """
import sys
from pyarrow import csv
for path in sys.argv[1:]:
    for batch in csv.open_csv(path, convert_options=csv.ConvertOptions(default_column_type="large_string")):
        pass
"""


def finished(stopwatch: Stopwatch, data: Path) -> Path:
    """The run's folder, within that of the job. It is made unless it is there."""
    if not (data / "run").exists():
        stopwatch.time("link", data / "a.csv", data / "b.csv", *BY_AREA, "--out", data / "run")
    return data / "run"


def measure(stopwatch: Stopwatch, data: Path, memory: str) -> dict[str, Usage]:
    run, scratch = finished(stopwatch, data), Path(tempfile.mkdtemp(dir=stopwatch.scratch))
    with (data / "truth.csv").open() as truth:
        truth.readline()
        pair = truth.readline().strip().split(",")
    commands: dict[str, tuple[object, ...]] = {
        "evaluate": (data / "truth.csv",),
        "explain": (*pair,),
        "review": ("--out", scratch / "sheet.xlsx"),
        "review --audit": (200, "--out", scratch / "audit.xlsx"),
        "coverage": (),
        "coverage --by": ("sex,birth_year:band(10)", "--area", "area"),
        "join": ("--out", scratch / "joined.arrow"),
    }
    reading = [sys.executable, "-c", READ, data / "a.csv", data / "b.csv"]
    # The first reading fills the disk's cache, for the verbs too.
    usages = {"plain reading": min(time_process(reading, stopwatch.bytecode) for _ in range(2))}
    for name, arguments in commands.items():
        verb, *flags = name.split()
        usages[name] = stopwatch.time(verb, run, *flags, *arguments, "--memory", memory)
    return usages


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("multiple", type=int, help="of the census job, which has 180,000 records a side")
    parser.add_argument("folder", type=Path, help="for the job and its run, which are kept")
    parser.add_argument("--memory", default="2GB", help="of each verb (default: 2GB)")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with warm_stopwatch(options.folder) as stopwatch, census_folder(None, areas=30) as small:
        measure(stopwatch, small, options.memory)  # compiles what only they use
        usages = measure(stopwatch, census_of(options.folder, options.multiple), options.memory)
    reading = usages["plain reading"].seconds
    rows = [
        {
            "verb": name,
            "peak MB": round(usage.peak_mb),
            "seconds": usage.seconds,
            "× reading": usage.seconds / reading,
        }
        for name, usage in usages.items()
    ]
    report(rows, options.json, decimals=1)


if __name__ == "__main__":
    main()
