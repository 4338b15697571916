"""What changed between two runs, or two registers."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.job.options import PathName
from fastlink.read.cells import TEXT, joined
from fastlink.run.finished import Run, in_memory
from fastlink.run.outcome import GivenRun
from fastlink.verbs.call import opened
from fastlink.verbs.join.output import check_place, output_path, write_joined
from fastlink.verbs.returns import Difference

_PAIR = ["id_a", "id_b"]
_OF_INPUTS = ("a", "b", "files", "register", "snapshot", "rebuild", "format_version")
_WITH_VALUES = ("placeholders", "short_forms", "spelling", "field")  # of records, so they are only named


def diff(old: GivenRun, new: GivenRun, *, out: PathName | None = None, overwrite: bool = False) -> Difference:
    """The links that `new` has `added`, `removed` and `kept`, and the `inputs` and `settings` that differ.

    After `dedupe` or `resolve`, a link is any two records of one person. `out` is an .arrow, .parquet or .csv
    file for the pairs that changed, as `id_a`, `id_b` and `change`.
    """
    runs, path = (opened(old), opened(new)), None if out is None else output_path(out)
    verbs = [run.summary["verb"] for run in runs]
    if verbs[0] != verbs[1]:
        raise InputError(
            f"one is a run of `{verbs[0]}`, and the other of `{verbs[1]}`. Give two of one kind."
        )
    for run in runs if path else ():
        check_place(cast(Any, path), run, (), overwrite)
    kind: Any = _Clusters if verbs[0] in ("dedupe", "resolve") else _Links
    before, after = map(kind, runs)
    kept = before.in_common(after)
    figures: dict[str, Any] = {"added": after.count - kept, "removed": before.count - kept, "kept": kept}
    figures |= {"inputs": list(_of_inputs(*runs)), "settings": list(_of_settings(*runs))}
    if path:
        changes = {"added": after.without(before), "removed": before.without(after)}
        tables = [
            pairs.append_column("change", pa.repeat(pa.scalar(name, TEXT), len(pairs)))
            for name, pairs in changes.items()
        ]
        table = pa.concat_tables(tables).sort_by([(name, "ascending") for name in ("change", *_PAIR)])
        figures["file"] = write_joined(in_memory(table), path, overwrite)["file"]
    return cast(Difference, figures)


class _Links:
    def __init__(self, run: Run) -> None:
        self._pairs = run.links.select(_PAIR)
        self.count = len(self._pairs)

    def in_common(self, other: Any) -> int:
        return self.count - len(self.without(other))

    def without(self, other: Any) -> pa.Table:
        return self._pairs.join(other._pairs, _PAIR, join_type="left anti")


class _Clusters:
    """The pairs within them are only counted, but for those of clusters that changed."""

    def __init__(self, run: Run) -> None:
        if run.summary["verb"] == "dedupe":
            self._members = run.clusters
        else:
            people = run.people
            names = joined(people["source"], ":", people["id"])
            self._members = pa.table({"id": names, "cluster": people["person"]})
        self.count = _pairs_within(self._members, ["cluster"])

    def _beside(self, other: Any) -> pa.Table:
        """Its records with their cluster `there`, which is null for one that the other lacks."""
        return self._members.join(other._members.rename_columns(["id", "there"]), "id")

    def in_common(self, other: Any) -> int:
        return _pairs_within(self._beside(other).drop_null(), ["cluster", "there"])

    def without(self, other: Any) -> pa.Table:
        records = self._beside(other)
        parts = records.group_by("cluster").aggregate(
            [("there", "count_distinct"), ("there", "count", pc.CountOptions("only_null"))]
        )
        broken = parts.filter((pc.field("there_count_distinct") > 1) | (pc.field("there_count") > 0))
        records = records.filter(pc.is_in(records["cluster"], broken["cluster"].combine_chunks()))
        pairs = records.join(records, "cluster", left_suffix="_a", right_suffix="_b")
        is_parted = pc.not_equal(pairs["there_a"], pairs["there_b"]).fill_null(True)
        return pairs.filter(pc.and_(is_parted, pc.less(pairs["id_a"], pairs["id_b"]))).select(_PAIR)


def _pairs_within(records: pa.Table, keys: list[str]) -> int:
    sizes = records.group_by(keys).aggregate([([], "count_all")])["count_all"].to_numpy()
    return int((sizes * (sizes - 1) // 2).sum())


def _of_inputs(old: Run, new: Run) -> Iterator[dict[str, Any]]:
    """Each input or source that differs, with its records in either; None where a run lacks it."""
    before, after = _inputs(old), _inputs(new)
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield {"name": name, "old": before.get(name, [None])[0], "new": after.get(name, [None])[0]}


def _inputs(run: Run) -> Mapping[str, list[Any]]:
    """The records of each, and what tells whether those are the same."""
    if run.summary["verb"] != "resolve":
        return {name: [file["records"], file["sha256"]] for name, file in run.summary["inputs"].items()}
    tables = (run._table(f"records_{number}") for number in range(1, len(run.summary["sources"]) + 1))
    return {name: [len(table), table] for name, table in zip(run.summary["sources"], tables, strict=True)}


def _of_settings(old: Run, new: Run) -> Iterator[dict[str, Any]]:
    before, after = (run.job | {"release": run.summary["versions"]["fastlink"]} for run in (old, new))
    for name in {**before, **after}:
        values = [job.get(name) or None for job in (before, after)]
        if name not in _OF_INPUTS and values[0] != values[1]:
            yield {"name": name} | ({} if name in _WITH_VALUES else {"old": values[0], "new": values[1]})
