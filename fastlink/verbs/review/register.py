"""Records of a register side by side: why two are one person or not, and the cases that are in doubt."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.quality.register_audit import Merges
from fastlink.read.cells import TEXT
from fastlink.read.sheet import SIDES, Stamp
from fastlink.read.stream import caseless
from fastlink.run.finished import Run
from fastlink.run.register import Register
from fastlink.run.register_checks import checked_register
from fastlink.run.tables import PRIOR
from fastlink.verbs.review.cases import conflict_opinion, open_conflicts
from fastlink.verbs.review.display import Value
from fastlink.verbs.review.evidence import field_row
from fastlink.verbs.review.rulings import row_of_pair, ruling
from fastlink.verbs.review.workbook import Sheet
from fastlink_kernels.jit import Array

_DOUBTFUL = 0.01


def explain_records(run: Run, *names: str) -> dict[str, Any]:
    """As `explain` gives it. The two are put in the order of their sources."""
    register = checked_register(run)
    numbers = register.numbers(pa.array(names, TEXT))
    for name, number in zip(names, numbers, strict=True):
        if number < 0:
            raise InputError(f"the register has no record {name!r}. Write source:id, as people.* has them.")
    if numbers[0] == numbers[1]:
        raise InputError(f"{names[0]!r} is named twice. Give the ids of two records.")
    a, b = register.people.take(numbers := np.sort(numbers)).to_pylist()
    names, cells = tuple(register.names(numbers).to_pylist()), list(_cells(register, numbers))
    comparison, kept, fields = register.catalogue.comparisons.get((a["source"], b["source"])), {}, []
    if comparison:
        kept = row_of_pair(
            register.pairs[a["source"], b["source"]], a["id"], b["id"], a["source"] == b["source"]
        )
        for field in comparison.model.get("fields", ()):
            one, other = (_spelt(of_record, field[side]) for of_record, side in zip(cells, "ab", strict=True))
            weight = kept.get(f"field {field['name']}")
            fields.append(field_row(field["name"], one, other, _agreement(one, other)) | {"weight": weight})
    ruled = ruling(run, names[0], names[1], either_way=True)
    return {
        **dict(zip(("id_a", "id_b"), names, strict=True)),
        "files": "AB",
        "outcome": "linked" if a["person"] == b["person"] else "no_match",
        "probability": kept.get("probability"),
        "weight": kept.get("weight"),
        "found_by": None,
        "decided_by": "model",
        "fields": fields,
        "prior": kept.get(PRIOR),
        "rivals": [],
        "passes": [],
        "rule": None,
        "remark": None,
        **ruled,
        "reason": _reason(run, a["person"], b["person"], kept, ruled.get("reason")),
    }


def _agreement(one: str, other: str) -> str:
    if not (one and other):
        return "missing"
    return "equal" if caseless(one) == caseless(other) else "written differently"


def _reason(run: Run, one: str, other: str, kept: dict[str, Any], ruled: str | None) -> str:
    def records(person: str) -> str:
        rows = run.people.filter(pc.field("person") == person).to_pylist()
        return person + " (" + ", ".join(f"{row['source']}:{row['id']}" for row in rows) + ")"

    who = (
        f"One person, {records(one)}."
        if one == other
        else f"Two people, {records(one)} and {records(other)}."
    )
    if ruled:
        return f"{who} {ruled}"
    alone = f"has a probability of {kept['probability']:.4f}" if kept else "was no likely candidate"
    overruled = (kept.get("probability", 0) > 0.5) != (one == other)
    return f"{who} By itself the pair {alone}" + ("; the other records decided." if overruled else ".")


def _cells(register: Register, numbers: Array) -> Iterator[dict[str, str]]:
    tables = list(register.sources.values())
    for number, source in zip(numbers, register.source_of(numbers), strict=True):
        [row] = tables[source].slice(number - register.starts[source], 1).to_pylist()
        yield {caseless(header): cell for header, cell in row.items() if header != "id"}


def _spelt(cells: dict[str, str], column: str) -> str:
    parts = [column] if caseless(column) in cells else column.split("+")
    return " ".join(cells.get(caseless(part), "") for part in parts).strip()


def review_register(run: Run, count: int, stamp: Stamp, seed: int) -> tuple[bytes, dict[str, Any]]:
    """A case is a conflict, a merge or a near miss, shown by one pair. Also gives the figures of `review`."""
    register, merges, is_blind = checked_register(run), Merges.of(run), stamp.purpose == "audit"
    doubt = merges.doubt
    opinions: dict[tuple[str, str], str] = {}
    if is_blind:
        cases = merges.draw(count, seed)
    else:
        opinions = {
            (row["id_a"], row["id_b"]): conflict_opinion(row)
            for row in open_conflicts(run, count).to_pylist()
        }
        cases = np.argsort(-doubt, kind="stable")[
            : min(count - len(opinions), np.count_nonzero(doubt >= _DOUBTFUL))
        ]
    for row, is_linked in zip(merges.pairs.take(cases).to_pylist(), merges.is_linked[cases], strict=True):
        opinion = f"{'linked' if is_linked else 'not linked'}, {row['probability']:.0%}"
        if (row["id_b"], row["id_a"]) not in opinions:
            opinions.setdefault((row["id_a"], row["id_b"]), "" if is_blind else opinion)

    headers = list(
        dict.fromkeys(
            caseless(header) for table in register.sources.values() for header in table.column_names[1:]
        )
    )
    sheet = Sheet(stamp, headers if is_blind else [*headers, "engine's opinion"])
    ends = (
        _cells(register, register.numbers(pa.array([pair[end] for pair in opinions], TEXT))) for end in (0, 1)
    )
    for number, (pair, *cells) in enumerate(zip(opinions, *ends, strict=True), 1):
        record, candidate = _values(headers, cells)
        sheet.add_record(number, SIDES[0], pair[0], record, 1)
        sheet.add_candidate(number, 1, pair[1], candidate, record, opinions[pair])
    figures = {"cases": len(opinions), "file": "the register", "expected_errors": float(doubt.sum())}
    return sheet.close(), figures | {"expected_errors_in_sheet": float(doubt[cases].sum())}


def _values(headers: Sequence[str], records: Sequence[dict[str, str]]) -> list[list[Value]]:
    codes = {"": 0}
    texts = [[record.get(header, "") for header in headers] for record in records]
    return [
        [Value(text, codes.setdefault(caseless(text), len(codes))) for text in of_record]
        for of_record in texts
    ]
