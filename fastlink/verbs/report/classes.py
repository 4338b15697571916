"""The model's classes of matches, in plain words."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from fastlink.model.fieldwise.saved import all_fields
from fastlink.verbs.report.wording import listed

_NOTABLE = 0.25  # of a class's pairs
_SELDOM_KNOWN = 0.9  # with more gaps than this, how a field agrees is little but the prior's


def described_classes(model: Mapping[str, Any]) -> list[tuple[float, str]]:
    """Each class's share of the matches, and what marks it. A model of release 1.0 has no classes."""
    return [
        (
            match_class["share"],
            " ".join(_marks(match_class, model)) or "The two records mostly agree in every field.",
        )
        for match_class in model.get("match_classes", ())
    ]


def _marks(match_class: Mapping[str, Any], model: Mapping[str, Any]) -> Iterator[str]:
    fields, gaps = {field["name"]: field for field in all_fields(model)}, match_class["missing"]

    @cache
    def agreement(name: str) -> tuple[float, float]:
        """Where both have a value: the chances that it is equal, and that it is alike without being so."""
        field = fields[name]
        parent = agreement(field["parent"])[0] if field["parent"] else 1.0
        equal = alike = 0.0
        for weight, shared, state in (
            (parent, match_class["shared"][name], "if_parent_agrees"),
            (1 - parent, match_class["shared_if_parent_differs"][name], "if_parent_differs"),
        ):
            by_chance = field["levels"][0].get(state, field["levels"][0])["by_chance"]
            equal += weight * (shared * match_class["levels"][name][0] + (1 - shared) * by_chance)
            alike += weight * shared * (1 - match_class["levels"][name][0])
        return equal, alike

    # Housemates' levels say where they went, and are not grades of likeness.
    known = [name for name in fields if gaps[name] < _SELDOM_KNOWN and fields[name]["kind"] != "housemates"]
    for words, shares in (
        ("They differ in", {name: 1 - sum(agreement(name)) for name in known}),
        ("They are alike but not equal in", {name: agreement(name)[1] for name in known}),
        ("One record or both lack", gaps),
    ):
        ranked = sorted(shares, key=lambda name: -shares[name])
        if marked := [f"{name} ({shares[name]:.0%})" for name in ranked if shares[name] >= _NOTABLE]:
            yield f"{words} {listed(marked)}."
