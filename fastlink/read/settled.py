"""The lists that settle part of a job beforehand: ids to leave out, and verdicts."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.files import LISTS
from fastlink.job.options import Input
from fastlink.job.settings import Job
from fastlink.read.cells import TEXT, joined
from fastlink.read.source import read_source
from fastlink.read.verdicts import read_verdicts

_NO_IDS = pa.table([pa.chunked_array([], TEXT)] * 2, ["id", "place"])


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


def read_settled(lists: Mapping[str, Sequence[Input]], job: Job) -> Settled:
    """`lists` has the inputs of each of LISTS."""
    a, b = (
        pa.concat_tables([_NO_IDS, *(_read_ids(given, role, encoding) for given in lists[role])])
        for role, encoding in zip(LISTS[1:], job.encoding, strict=True)
    )
    return Settled(read_verdicts(lists["decisions"], job.encoding[0], job.exclusive), (a, b))


def _read_ids(given: Input, role: str, encoding: str) -> pa.Table:
    source = read_source(given, role, encoding)
    # Without this header, a bare list's first id would pass for one and stay in the job.
    if not source.find("id"):
        raise InputError(f"{source.label} must have a column named id. Put that header above the ids.")
    rows = pa.array(np.arange(1, source.records + 1)).cast(TEXT)
    return pa.table({"id": source.column("id"), "place": joined("record ", rows, f" of {source.label}")})
