"""What run.json holds. It has no record values."""

import hashlib
import json
import platform
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numba
import numpy as np
import pyarrow as pa

from fastlink.journal import Journal
from fastlink.read.source import Source
from fastlink.results.folder import RUN_FORMAT
from fastlink.version import __version__


class Hashed(Protocol):
    @property
    def sha256(self) -> str: ...


def fingerprint(verb: str, inputs: Sequence[Hashed], settings: Mapping[str, Any]) -> str:
    """Equal for two calls that give the same run."""
    call = json.dumps([verb, [given.sha256 for given in inputs], settings], sort_keys=True)
    return hashlib.sha256(call.encode()).hexdigest()


def summarise(
    verb: str, sources: Sequence[Source], identity: str, figures: Mapping[str, Any], journal: Journal
) -> dict[str, Any]:
    libraries = {module.__name__: module.__version__ for module in (numba, np, pa)}
    return {
        "format_version": RUN_FORMAT,
        "verb": verb,
        "fingerprint": identity,
        "inputs": {
            side: {
                "path": source.path and str(source.path),
                "sha256": source.sha256,
                "records": source.records,
                "empty_rows": source.empty_rows,
            }
            for side, source in zip("ab", sources, strict=False)
        },
        "versions": {"fastlink": __version__, "python": platform.python_version(), **libraries},
        "timings": journal.seconds,
        **figures,
        "warnings": journal.warnings,
    }
