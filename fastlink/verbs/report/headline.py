"""The errors that a page leads with: the audit's if there is one, and else the model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastlink.run.finished import Run

KINDS = ("false", "missed")


@dataclass(frozen=True)
class Count:
    estimate: float
    range: Sequence[float] | None  # 95%


@dataclass(frozen=True)
class Headline:
    run: Run
    audit: Mapping[str, Any] | None = None  # as `evaluate` gives it

    @property
    def links(self) -> int:
        return self.run.summary["links"]

    @property
    def reviewed(self) -> bool:
        return bool(self.run.job.get("decisions"))

    @property
    def by_model(self) -> dict[str, Count]:
        """Missed links include those lost to blocking, if the run could tell."""
        summary = self.run.summary
        missed = summary["expected_missed_links"] + (summary["expected_missed_by_blocking"] or 0)
        return {
            "false": Count(summary["expected_false_links"], summary.get("false_links_range")),
            "missed": Count(missed, summary.get("missed_links_range")),
        }

    @property
    def errors(self) -> dict[str, Count]:
        if not self.audit:
            return self.by_model
        return {
            kind: Count(self.audit[f"{kind}_links"], self.audit["intervals"][f"{kind}_links"])
            for kind in KINDS
        }

    @property
    def worst(self) -> list[float]:
        """The upper ends of the audit's ranges; or of the model's, where the audit falls short of those."""
        pairs = zip(self.errors.values(), self.by_model.values(), strict=True)
        ranges = [(audited.range or [0], expected.range or [0]) for audited, expected in pairs]
        return [(expected if audited[-1] < expected[0] else audited)[-1] for audited, expected in ranges]

    @property
    def shares(self) -> dict[str, float | None]:
        """The false among the links, and the missed among the true matches."""
        false, missed = (count.estimate for count in self.errors.values())
        matches = self.links - false + missed
        if not self.links:
            return dict.fromkeys(KINDS)
        return {"false": false / self.links, "missed": missed / matches if matches > 0 else None}

    @property
    def warnings(self) -> list[str]:
        """The run's. A register also answers for the comparisons that its earlier updates made."""
        said = self.run.summary["warnings"]
        earlier = [
            f"{comparison['a']} with {comparison['b']}: {warning}"
            for comparison in self.run.model.get("comparisons", ())
            for warning in comparison["warnings"]
            if not any(warning in again for again in said)
        ]
        return [*said, *earlier]
