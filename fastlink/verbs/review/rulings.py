"""What a clerk or a rule said of a pair, in a run of any verb."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.decide.rules import AGAINST_CLERK, DISTINCT, TAKEN
from fastlink.run.finished import Run

_CAUSES = {
    AGAINST_CLERK: "a clerk's verdict is against it",
    TAKEN: "one of its records went to another pair that a rule asks for",
    DISTINCT: "it would join two records of a source that is said to be distinct",
}


def row_of_pair(pairs: pa.Table, a: str, b: str, either_way: bool) -> dict[str, Any]:
    """Empty if the table lacks it."""
    forth, back = ((pc.field("id_a") == one) & (pc.field("id_b") == other) for one, other in ((a, b), (b, a)))
    return next(iter(pairs.filter(forth | back if either_way else forth).to_pylist()), {})


def ruling(run: Run, a: str, b: str, either_way: bool) -> dict[str, Any]:
    """The pair's `decided_by`, `rule`, `remark` and `reason`; empty if the model decided it."""

    def row_in(name: str) -> dict[str, Any]:
        found = (
            (row_of_pair(piece, a, b, either_way) for piece in run._pieces(name))
            if name in run._tables
            else ()
        )
        return next(filter(None, found), {})

    if verdict := row_in("verdicts"):
        remark = verdict.get("remark") or None
        said = "Linked by a clerk's verdict." if verdict["match"] else "Not linked, by a clerk's verdict."
        return {
            "decided_by": "clerk",
            "remark": remark,
            "reason": said + (f" Remark: {remark}" if remark else ""),
        }
    if not run.summary.get("rules"):
        return {}
    if conflict := row_in("conflicts"):
        rule, cause = conflict["rule"], conflict["reason"]
        against = _CAUSES.get(cause, f"the rule {cause} forbids it")
        return _by_rule(
            rule if cause in _CAUSES else cause, f"The rule {rule} asks for this link, but {against}."
        )
    for name, outcome in (("links", "Linked"), ("candidates", "Refused")):
        if rule := (row := row_in(name)).get("rule"):
            return _by_rule(
                rule, f"{outcome} by the rule {rule}. The model gives it {row['probability']:.4f}."
            )
    return {}


def _by_rule(rule: str, reason: str) -> dict[str, Any]:
    return {"decided_by": "rule", "rule": rule, "reason": reason}
