"""Link or deduplicate a set's folder with Splink, as a process of its own that imports nothing of fastlink.

It writes the links whose probability reaches `least_probability`, made one-to-one greedily by weight.
With `dedupe` it writes all such pairs within a.csv, or among its `lists`, and beside them
its clusters at a probability of 0.5.
"""

import json
import logging
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

Rules = list[list[str]]  # each rule lists the columns, or SQL expressions, on which a pair must agree


@dataclass(frozen=True)
class Splink:
    comparisons: list[
        list[Any]
    ]  # a class of splink.comparison_library, its arguments, and any dict of keywords
    blocking: Rules  # the pairs to score; no rule means all
    training: Rules  # one session of EM for each; together they must leave every column free once
    certain: Rules  # pairs that are surely matches, for the prior; with none, a linkage is told the true one
    certain_recall: float = 0.7
    sampled_pairs: int = 1_000_000
    least_probability: float = 0.5
    by_frequency: tuple[str, ...] = ()  # columns to adjust for term frequency; NameComparison always is
    folded: tuple[str, ...] = ()  # columns to rid of case and punctuation first, as fastlink does
    joined: dict[str, list[str]] = field(default_factory=dict)  # new columns, each of several with spaces
    derived: dict[str, str] = field(default_factory=dict)  # columns from SQL, in turn; `a.x` is x in A alone
    train_by_frequency: bool = True  # whether EM uses the term frequencies
    dedupe: bool = False
    lists: str = "a"  # with `dedupe`, the files by their letters; ids must be unique across them

    def command(self, folder: Path, out: Path) -> list[object]:
        return [sys.executable, "-P", __file__, json.dumps(asdict(self)), folder, out]


def clusters_file(out: Path) -> Path:
    return out.with_suffix(".clusters.csv")


def one_to_one(ranked: pa.Table) -> pa.Table:
    """Each pair in turn, unless one of its records is taken."""
    taken_a, taken_b, kept = set(), set(), []
    for a, b in zip(ranked["id_a"].to_pylist(), ranked["id_b"].to_pylist(), strict=True):
        kept.append(a not in taken_a and b not in taken_b)
        if kept[-1]:
            taken_a.add(a)
            taken_b.add(b)
    return ranked.filter(pa.array(kept, pa.bool_()))


def with_derived(file: pa.Table, side: str, derived: dict[str, str]) -> pa.Table:
    """An empty text becomes null, which Splink takes for missing."""
    import duckdb

    for name, sql in derived.items():
        only, _, column = name.rpartition(".")
        if only in ("", side):
            made = duckdb.from_arrow(file).project(sql).to_arrow_table()[0]
            if pa.types.is_string(made.type):
                made = pc.if_else(pc.equal(made, ""), None, made)
            file = file.select([header for header in file.column_names if header != column])
            file = file.append_column(column, made)
    return file


def read_files(
    folder: Path,
    sides: str,
    derived: dict[str, str],
    folded: Sequence[str] = (),
    joined: dict[str, list[str]] | None = None,
) -> dict[str, pa.Table]:
    as_text = csv.ConvertOptions(default_column_type=pa.string(), null_values=[""], strings_can_be_null=True)
    files = {side: csv.read_csv(folder / f"{side}.csv", convert_options=as_text) for side in sides}
    for side, column in product(files, folded):
        plain = pc.replace_substring_regex(pc.utf8_lower(files[side][column]), r"[^\pL\pN]+", " ")
        files[side] = files[side].drop_columns(column).append_column(column, pc.utf8_trim_whitespace(plain))
    for side, (column, parts) in product(files, (joined or {}).items()):
        whole = pc.binary_join_element_wise(*files[side].select(parts).columns, " ")
        files[side] = files[side].append_column(column, whole)
    return {side: with_derived(file, side, derived) for side, file in files.items()}


def link(job: Splink, folder: Path, out: Path) -> None:
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on, comparison_library

    def rules(listed: Rules) -> list[Any]:
        return [block_on(*rule) for rule in listed]

    def comparison(kind: str, column: str, *arguments: Any) -> Any:
        keywords = arguments[-1] if arguments and isinstance(arguments[-1], dict) else {}
        made = getattr(comparison_library, kind)(column, *arguments[: -1 if keywords else None], **keywords)
        return made.configure(term_frequency_adjustments=True) if column in job.by_frequency else made

    database = DuckDBAPI()
    sides = job.lists if job.dedupe else "ab"
    files = read_files(folder, sides, job.derived, job.folded, job.joined)
    shared = [column for column in files["a"].column_names if column in files[sides[-1]].column_names]
    tables = [
        database.register(file.select(shared), dataset_display_name=side) for side, file in files.items()
    ]
    settings = SettingsCreator(
        link_type=("link_and_dedupe" if len(sides) > 1 else "dedupe_only") if job.dedupe else "link_only",
        unique_id_column_name="id",
        comparisons=[comparison(*listed) for listed in job.comparisons],
        blocking_rules_to_generate_predictions=rules(job.blocking),
        retain_matching_columns=False,
    )
    if not job.certain:
        pairs = len(files["a"]) * len(files["b"])
        settings.probability_two_random_records_match = len(csv.read_csv(folder / "truth.csv")) / pairs
    linker = Linker(tables, settings, validate_settings=False)  # which takes a column `by` for missing
    logging.getLogger("splink").setLevel(logging.ERROR)
    if job.certain:
        linker.training.estimate_probability_two_random_records_match(rules(job.certain), job.certain_recall)
    linker.training.estimate_u_using_random_sampling(max_pairs=job.sampled_pairs, seed=0)
    for rule in rules(job.training):
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=not job.train_by_frequency
        )
    scored = linker.inference.predict(threshold_match_probability=job.least_probability)

    names = {"id_l": "id_a", "id_r": "id_b", "match_probability": "probability", "match_weight": "weight"}
    pairs = scored.as_pyarrow_table().select(list(names)).rename_columns(names)
    ranked = pairs.sort_by([("weight", "descending"), ("id_a", "ascending"), ("id_b", "ascending")])
    csv.write_csv(ranked if job.dedupe else one_to_one(ranked), out)
    if job.dedupe:
        found = linker.clustering.cluster_pairwise_predictions_at_threshold(scored, 0.5).as_pyarrow_table()
        csv.write_csv(pa.table({"id": found["id"], "cluster": found["cluster_id"]}), clusters_file(out))


if __name__ == "__main__":
    link(Splink(**json.loads(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3]))
