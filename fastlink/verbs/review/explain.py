"""Say why one pair was or was not linked."""

from typing import Any, cast

import pyarrow as pa

from fastlink.errors import InputError
from fastlink.fields.pairs import Pairs
from fastlink.job.options import Input, PathName
from fastlink.read.cells import TEXT
from fastlink.run.excerpt import excerpt
from fastlink.run.finished import Run
from fastlink.run.folder import write_document
from fastlink.run.formats import document_path
from fastlink.run.outcome import GivenRun, linked_run
from fastlink.run.reopen import reopen
from fastlink.verbs.call import opened
from fastlink.verbs.returns import Explanation
from fastlink.verbs.review.evidence import field_evidence
from fastlink.verbs.review.fate import fate, kept_pairs, passes_of
from fastlink.verbs.review.register import explain_records
from fastlink.verbs.review.rulings import ruling


class _Drawable(dict[str, Any]):
    """A plain dictionary, but that a notebook draws it as a waterfall of weights."""

    def _repr_html_(self, whole_page: bool = False) -> str:
        from fastlink.verbs.report.pair import pair_view  # jinja2 is loaded only to draw

        return pair_view(self, whole_page)


def explain(
    run: GivenRun,
    id_a: str | int,
    id_b: str | int,
    *,
    out: PathName | None = None,
    a: Input = None,
    b: Input = None,
    memory: int | str | None = None,
) -> Explanation:
    """The pair's `outcome` and `reason`, its `fields` side by side, its `rivals`, and the `passes`.

    `a` and `b` pass the run's inputs again if they moved. A record of a register is named `source:id`.
    A notebook draws the result as a waterfall of weights, and `out` is an HTML file to write that to.
    """
    path = None if out is None else document_path(out, ".html", ".htm")
    run = linked_run(opened(run, a, b, memory), "explain", or_register=True)
    ids = str(id_a).strip(), str(id_b).strip()
    explained = _Drawable(
        explain_records(run, *ids) if run.summary["verb"] == "resolve" else _explain_pair(run, ids, a, b)
    )
    if path:
        write_document(
            path, explained._repr_html_(whole_page=True).encode(), overwrite=True, holds_values=True
        )
    return cast(Explanation, explained)


def _explain_pair(run: Run, ids: tuple[str, str], a: Input, b: Input) -> dict[str, Any]:
    asked = pa.array(ids[:1], TEXT), pa.array(ids[1:], TEXT)
    outcome, inputs = excerpt(reopen(run, a, b), asked)
    records = [outcome.numbers(side, of_side) for side, of_side in enumerate(asked)]
    files = "AA" if outcome.one_file else "AB"
    for side, given_id, [record] in zip(files, ids, records, strict=True):
        if record < 0:
            cure = "Spell it" if outcome.one_file else "Give A's id first, spelt"
            raise InputError(f"input {side} has no record with the id {given_id!r}. {cure} as in the input.")
    if outcome.one_file and ids[0] == ids[1]:
        raise InputError(f"{ids[0]!r} is named twice. Give the ids of two records.")
    pair = Pairs(*records)
    (kept, rivals), passes = kept_pairs(outcome, pair), passes_of(inputs, pair)
    word, reason = fate(outcome, inputs, pair, ids, kept, rivals, passes)
    if kept and kept.get("rule") and not kept["linked"]:
        word = "ruled_out"
    fields, prior = field_evidence(outcome, inputs, pair)
    return {
        "id_a": ids[0],
        "id_b": ids[1],
        "files": files,
        "outcome": word,
        "reason": reason,
        **{name: kept and kept[name] for name in ("probability", "weight", "found_by", "decided_by")},
        "fields": fields,
        "prior": prior,
        "rivals": rivals,
        "passes": passes,
        "rule": None,
        "remark": None,
    } | ruling(run, *ids, either_way=outcome.one_file)
