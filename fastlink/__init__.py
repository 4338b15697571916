"""Record linkage for statistical offices, with no labels and no thresholds.

Only the names exported here are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastlink.errors import ClusterError, FastlinkError, InputError, OptionError, OutputError
from fastlink.version import __version__

if TYPE_CHECKING:
    from fastlink.run.finished import Run, load
    from fastlink.verbs.coverage import coverage
    from fastlink.verbs.diff import diff
    from fastlink.verbs.evaluate import evaluate
    from fastlink.verbs.join.verb import join
    from fastlink.verbs.link import dedupe, link, plan
    from fastlink.verbs.reidentify.verb import reidentify
    from fastlink.verbs.report.verb import report
    from fastlink.verbs.resolve.verb import resolve
    from fastlink.verbs.review.explain import explain
    from fastlink.verbs.review.verb import review

__all__ = [
    "ClusterError",
    "FastlinkError",
    "InputError",
    "OptionError",
    "OutputError",
    "Run",
    "__version__",
    "coverage",
    "dedupe",
    "diff",
    "evaluate",
    "explain",
    "join",
    "link",
    "load",
    "plan",
    "reidentify",
    "report",
    "resolve",
    "review",
]
_MODULES = {
    **dict.fromkeys(("Run", "load"), "run.finished"),
    **dict.fromkeys(("link", "dedupe", "plan"), "verbs.link"),
    **{verb: f"verbs.{verb}" for verb in ("coverage", "diff", "evaluate")},
    **{verb: f"verbs.{verb}.verb" for verb in ("join", "reidentify", "report", "resolve", "review")},
    "explain": "verbs.review.explain",
}


def __getattr__(name: str) -> Any:
    # Each verb is imported on first use, so that `--help` is instant and no job pays for another's libraries.
    if name not in __all__:
        raise AttributeError(f"module 'fastlink' has no attribute {name!r}")
    return getattr(import_module(f"fastlink.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
