"""Record linkage for statistical offices, with no labels and no thresholds.

Only the names exported here are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastlink.errors import ClusterError, FastlinkError, InputError, OptionError, OutputError
from fastlink.version import __version__

if TYPE_CHECKING:
    from fastlink.results.run import Run, load
    from fastlink.verbs.coverage import coverage
    from fastlink.verbs.evaluate import evaluate
    from fastlink.verbs.explain import explain
    from fastlink.verbs.join import join
    from fastlink.verbs.linking import dedupe, link, plan
    from fastlink.verbs.reidentify import reidentify
    from fastlink.verbs.report import report
    from fastlink.verbs.resolve import resolve
    from fastlink.verbs.review import review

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
_MODULES = dict.fromkeys(("Run", "load"), "results.run") | dict.fromkeys(
    ("link", "dedupe", "plan"), "verbs.linking"
)


def __getattr__(name: str) -> Any:
    # Each verb is imported on first use, so that `--help` is instant and no job pays for another's libraries.
    if name not in __all__:
        raise AttributeError(f"module 'fastlink' has no attribute {name!r}")
    module = _MODULES.get(name, f"verbs.{name}")
    return getattr(import_module(f"fastlink.{module}"), name)


def __dir__() -> list[str]:
    return __all__
