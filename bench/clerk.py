"""The truth standing in for a clerk, who can only choose among the candidates that a sheet shows."""

from pathlib import Path

import pyarrow as pa

from bench.sets import LABELLED, NAMED, TROUBLED
from fastlink.read.sheet import COLUMNS, NONE, read_cases, read_rows

REVIEWED = tuple(
    case
    for case in (*LABELLED, *NAMED, *TROUBLED)
    if case.name in ("union_army", "loksabha", "shiw", "cricket", "noisy", "all")
)


def filled(sheet: Path, truth: pa.Table) -> pa.Table:
    """The sheet's rows with their verdicts."""
    true_pairs = set(zip(truth["id_a"].to_pylist(), truth["id_b"].to_pylist(), strict=True))
    rows, verdicts = read_rows(sheet, "sheet", "utf-8"), {}
    for case in read_cases(rows):
        verdicts[case.place] = NONE
        for number, other in case.candidates.items():
            if ((other, case.record) if case.side else (case.record, other)) in true_pairs:
                verdicts[case.place] = number
    return pa.Table.from_pylist(
        [
            dict(zip(COLUMNS, cells, strict=True)) | {"verdict": verdicts.get(place, "")}
            for place, *cells in rows.select(*COLUMNS)
        ]
    )
