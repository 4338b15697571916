"""`resolve`: its pairwise F beside Splink's `link_and_dedupe`, and what an update costs beside a build."""

import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

import fastlink
from bench.dedupe import run_splink
from bench.process import warm_stopwatch
from bench.report import Row, make_parser, report
from bench.scores import best_pairwise_f_measure, pairwise_f_measure, read_pairs
from bench.sets import add_data
from bench.splink_setups import LISTS_SETUPS
from fastlink.verbs.demo.enumeration import enumerate_people
from fastlink.verbs.demo.population import area_sizes, draw_people

_NEW = 0.01


def write_lists(folder: Path, letters: str, areas: int, noise: float, overlap: float) -> None:
    """A file for each letter, and clusters.csv."""
    rng = np.random.default_rng(0)
    people, clusters = draw_people(1, area_sizes(areas, 175, rng), rng), []
    for letter in letters:
        seen = pa.table(enumerate_people(people, noise, rng))
        rows = rng.permutation(np.flatnonzero(rng.random(len(seen)) < overlap))
        ids = pc.binary_join_element_wise(letter, pa.array(np.arange(len(rows))).cast(pa.string()), "")
        csv.write_csv(seen.take(rows).add_column(0, "id", ids), folder / f"{letter}.csv")
        clusters.append(pa.table({"id": ids, "cluster": rows}))
    csv.write_csv(pa.concat_tables(clusters), folder / "clusters.csv")


def accuracy(name: str, folder: Path) -> Row:
    members = defaultdict(list)
    for row in read_pairs(folder / "clusters.csv").to_pylist():
        members[row["cluster"]].append(row["id"])
    truth = {pair for records in members.values() for pair in combinations(records, 2)}
    people = fastlink.resolve([folder / f"{letter}.csv" for letter in "abcd"]).people
    splink = [run_splink(replace(setup, lists="abcd"), folder) for setup in LISTS_SETUPS[name]]
    return {
        "set": name,
        "records": len(people),
        "fastlink": pairwise_f_measure(people.rename_columns({"person": "cluster"}), truth),
        "Splink at 0.5": max(pairwise_f_measure(clusters, truth) for _, clusters in splink),
        "Splink at its best": max(best_pairwise_f_measure(pairs, truth) for pairs, _ in splink),
    }


def update(folder: Path, records: int) -> list[Row]:
    """Of two sources, one of which is at first without the new records."""
    write_lists(folder, "ab", round(records * (1 + _NEW) / 2 / 0.9 / 175), 1, 0.9)
    b, new = read_pairs(folder / "b.csv"), round(_NEW * records)
    csv.write_csv(b[new:], folder / "b.csv")
    csv.write_csv(b[:new], folder / "new.csv")
    steps = {
        "build": (folder / "a.csv", folder / "b.csv"),
        "update": (f"b={folder / 'new.csv'}", "--register", folder / "build"),
    }
    rows = []
    with warm_stopwatch(folder) as stopwatch:
        for step, arguments in steps.items():
            usage = stopwatch.time("resolve", *arguments, "--memory", "2GB", "--out", folder / step)
            run = fastlink.load(folder / step)
            rows.append(
                {"step": step, "records": len(run.people), "seconds": usage.seconds, "MB": usage.peak_mb}
            )
            rows[-1] |= {"of the build": usage.seconds / rows[0]["seconds"], "changes": len(run.changes)}
    return [rows[0], rows[1] | {"F": fastlink.evaluate(run, folder / "clusters.csv")["f_measure"]}]


def main() -> None:
    parser = make_parser(__doc__)
    add_data(parser)
    parser.add_argument("--records", type=int, default=10_000_000, help="of the register that is updated")
    parser.add_argument("--only", choices=("accuracy", "update"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "update":
            write_lists(Path(scratch), "abcd", 120, 3, 0.6)
            rows = [accuracy("four-lists", Path(scratch)), accuracy("nba", options.data / "nba")]
            report(rows, options.json, ["splink"], decimals=4)
        if options.only != "accuracy":
            figures = options.json and options.json.with_suffix(".update.json")
            report(update(Path(scratch), options.records), figures, [], decimals=4)


if __name__ == "__main__":
    main()
