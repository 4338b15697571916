"""The validated settings of a re-identification."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from fastlink.job.checks import Options
from fastlink.job.options import QUANTIFIERS, REIDENTIFICATIONS, SCALINGS
from fastlink.job.parse import job_options, parse_job
from fastlink.job.settings import Job

MOST_PAIRS = 20_000**2  # set by time, not by memory: each pair is weighed some 750 times
CAUTION = "A good fit does not prove these links right, and few hits do not prove a table safe."

_AS_IN_LINK = ("id", "ignore", "encoding", "layout", "format", "seed")


@dataclass(frozen=True)
class Settings:
    job: Job  # of which only the options shared with `link` apply
    method: str
    scaling: str | None  # None for each in turn
    quantifier: str | None

    @property
    def views(self) -> list[tuple[str, str]]:
        """Each scaling and quantifier under which the records are summarised."""
        scalings = [self.scaling] if self.scaling else SCALINGS
        return list(product(scalings, [self.quantifier] if self.quantifier else QUANTIFIERS))

    def as_options(self) -> Mapping[str, Any]:
        shared = {name: value for name, value in job_options(self.job).items() if name in _AS_IN_LINK}
        of_method = {"method": self.method, "scaling": self.scaling, "quantifier": self.quantifier}
        return shared | {name: value for name, value in of_method.items() if value}


def parse_settings(options: Options) -> Settings:
    method = options.choice("method", REIDENTIFICATIONS, "refined")
    combines = method == "refined"  # the paper's methods take one view at a time
    return Settings(
        parse_job(Options({name: options.get(name) for name in _AS_IN_LINK})),
        method,
        options.choice("scaling", SCALINGS, None if combines else "standardisation"),
        options.choice("quantifier", QUANTIFIERS, None if combines else "q2"),
    )
