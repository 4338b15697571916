"""Link a set's folder with Splink, as a process of its own that imports nothing of fastlink.

It writes the links whose probability reaches `least_probability`, made one-to-one greedily by weight.
"""

import json
import logging
import sys
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

Rules = list[list[str]]  # each rule lists the columns, or SQL expressions, on which a pair must agree


@dataclass(frozen=True)
class Splink:
    comparisons: list[list[Any]]  # a class of splink.comparison_library, then its arguments
    blocking: Rules  # the pairs to score; no rule means all
    training: Rules  # one session of EM for each; together they must leave every column free once
    certain: Rules  # pairs that are surely matches, for the prior; with none, it is told the true one
    certain_recall: float = 0.7
    sampled_pairs: int = 1_000_000
    least_probability: float = 0.5
    by_frequency: tuple[str, ...] = ()  # columns to adjust for term frequency; NameComparison always is
    folded: tuple[str, ...] = ()  # columns to rid of case and punctuation first, as fastlink does

    def command(self, folder: Path, out: Path) -> list[object]:
        return [sys.executable, "-P", __file__, json.dumps(asdict(self)), folder, out]


def link(job: Splink, folder: Path, out: Path) -> None:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on, comparison_library

    def rules(listed: Rules) -> list[Any]:
        return [block_on(*rule) for rule in listed]

    def comparison(kind: str, column: str, *arguments: Any) -> Any:
        made = getattr(comparison_library, kind)(column, *arguments)
        return made.configure(term_frequency_adjustments=True) if column in job.by_frequency else made

    as_text = csv.ConvertOptions(default_column_type=pa.string(), null_values=[""], strings_can_be_null=True)
    database = DuckDBAPI()
    files = {side: csv.read_csv(folder / f"{side}.csv", convert_options=as_text) for side in "ab"}
    for side, column in product(files, job.folded):
        plain = pc.replace_substring_regex(pc.utf8_lower(files[side][column]), r"[^\pL\pN]+", " ")
        files[side] = files[side].drop_columns(column).append_column(column, pc.utf8_trim_whitespace(plain))
    shared = [column for column in files["a"].column_names if column in files["b"].column_names]
    tables = [
        database.register(file.select(shared), dataset_display_name=side) for side, file in files.items()
    ]
    settings = SettingsCreator(
        link_type="link_only",
        unique_id_column_name="id",
        comparisons=[comparison(*listed) for listed in job.comparisons],
        blocking_rules_to_generate_predictions=rules(job.blocking),
        retain_matching_columns=False,
    )
    if not job.certain:
        pairs = len(files["a"]) * len(files["b"])
        settings.probability_two_random_records_match = len(csv.read_csv(folder / "truth.csv")) / pairs
    linker = Linker(tables, settings)
    logging.getLogger("splink").setLevel(logging.ERROR)
    if job.certain:
        linker.training.estimate_probability_two_random_records_match(rules(job.certain), job.certain_recall)
    linker.training.estimate_u_using_random_sampling(max_pairs=job.sampled_pairs, seed=0)
    for rule in rules(job.training):
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    scored = linker.inference.predict(threshold_match_probability=job.least_probability).as_pyarrow_table()

    ranked = scored.sort_by([("match_weight", "descending"), ("id_l", "ascending"), ("id_r", "ascending")])
    links = ranked.select(["id_l", "id_r", "match_probability"]).rename_columns(
        ["id_a", "id_b", "probability"]
    )
    taken_a, taken_b, kept = set(), set(), []
    for a, b in zip(links["id_a"].to_pylist(), links["id_b"].to_pylist(), strict=True):
        kept.append(a not in taken_a and b not in taken_b)
        if kept[-1]:
            taken_a.add(a)
            taken_b.add(b)
    csv.write_csv(links.filter(pa.array(kept, pa.bool_())), out)


if __name__ == "__main__":
    link(Splink(**json.loads(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3]))
