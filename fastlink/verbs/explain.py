"""Say why one pair was or was not linked."""

from typing import Any

import pyarrow as pa

from fastlink.clerical.evidence import field_evidence
from fastlink.clerical.fate import fate, kept_pairs, passes_of
from fastlink.clerical.register import explain_records
from fastlink.errors import InputError
from fastlink.finished.outcome import GivenRun, Outcome, linked_run
from fastlink.finished.reopen import reopen
from fastlink.job.options import Input
from fastlink.pairs import Pairs
from fastlink.read.cells import TEXT


def explain(
    run: GivenRun, id_a: str | int, id_b: str | int, *, a: Input = None, b: Input = None
) -> dict[str, Any]:
    """The pair's `outcome` and `reason`, its `fields` side by side, its `rivals`, and the `passes`.

    `a` and `b` pass the run's inputs again if they moved. A record of a register is named `source:id`.
    """
    run = linked_run(run, "explain", or_register=True)
    if run.summary["verb"] == "resolve":
        return explain_records(run, str(id_a).strip(), str(id_b).strip())
    inputs = reopen(run, a, b)
    outcome, ids = Outcome.beside(run, inputs), (str(id_a).strip(), str(id_b).strip())
    records = [outcome.numbers(side, pa.array([own], TEXT)) for side, own in enumerate(ids)]
    files = "AA" if outcome.one_file else "AB"
    for side, own, [record] in zip(files, ids, records, strict=True):
        if record < 0:
            cure = "Spell it" if outcome.one_file else "Give A's id first, spelt"
            raise InputError(f"input {side} has no record with the id {own!r}. {cure} as in the input.")
    if outcome.one_file and ids[0] == ids[1]:
        raise InputError(f"{ids[0]!r} is named twice. Give the ids of two records.")
    pair = Pairs(*records)
    (kept, rivals), passes = kept_pairs(outcome, pair), passes_of(inputs, pair)
    word, reason = fate(outcome, pair, ids, kept, rivals, passes)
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
    }
