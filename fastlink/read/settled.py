"""The lists that settle part of a job beforehand: ids to leave out, and verdicts."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.read.cells import TEXT, joined
from fastlink.read.source import Input, read_source
from fastlink.read.verdicts import read_verdicts


@dataclass(frozen=True)
class Settled:
    """Each table says where a row came from in its column `place`."""

    verdicts: pa.Table  # id_a, id_b, match
    excluded: tuple[pa.Table, pa.Table]  # id

    def digest(self) -> str:
        digest = hashlib.sha256()
        for table in (self.verdicts, *self.excluded):
            digest.update(json.dumps(table.drop_columns("place").to_pydict()).encode())
        return digest.hexdigest()


def read_settled(
    decisions: Sequence[Input], exclude_a: Input, exclude_b: Input, encoding: tuple[str, str]
) -> Settled:
    excluded = _read_ids(exclude_a, "exclude_a", encoding[0]), _read_ids(exclude_b, "exclude_b", encoding[1])
    return Settled(read_verdicts(decisions, encoding[0]), excluded)


def _read_ids(given: Input, role: str, encoding: str) -> pa.Table:
    if given is None:
        return pa.schema({"id": TEXT, "place": TEXT}).empty_table()
    source = read_source(given, role, encoding)
    # Without this header, a bare list's first id would pass for one and stay in the job.
    if not source.find("id"):
        raise InputError(f"{source.label} must have a column named id. Put that header above the ids.")
    rows = pa.array(np.arange(1, source.records + 1)).cast(TEXT)
    return pa.table({"id": source.column("id"), "place": joined("record ", rows, f" of {source.label}")})
