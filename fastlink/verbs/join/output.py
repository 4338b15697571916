"""The joined file appears whole or not at all, and never in place of an input or of a run's file."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastlink.errors import InputError, OutputError
from fastlink.job.files import LISTS
from fastlink.job.journal import Caution, warnings_and_notes
from fastlink.job.options import FORMATS, PathName
from fastlink.read.files import Files, takes_in
from fastlink.read.source import Source
from fastlink.run.finished import Pieces, Run, in_memory
from fastlink.run.folder import check_file_is_free, publishing_file, read_manifest, scratch_beside
from fastlink.run.formats import write_table
from fastlink.verbs.join.csv_cells import flattened, formula_warnings, without_formulas


def output_path(out: PathName) -> Path:
    if Path(out).suffix.lower()[1:] not in FORMATS:
        raise OutputError(f"{out} must end in its format, one of .{', .'.join(FORMATS)}. Change --out.")
    return Path(out)


def check_place(path: Path, run: Run, inputs: Sequence[Files | Source], overwrite: bool) -> None:
    """Fail before the work, rather than after it."""
    target, files = path.resolve(), [given for given in inputs if isinstance(given, Files)]
    named = [
        *(file.path for file in files),
        *map(run.job.get, ("a", "b", "layout", *LISTS)),
        *run.job.get("files", {}).values(),
    ]
    read = [one for paths in named for one in (paths if isinstance(paths, list) else [paths]) if one]
    if any(takes_in(pattern, target) for pattern in read) or any(
        part.resolve() == target for file in files for part in file.parts
    ):
        raise OutputError(f"{path} is an input of this run, or would be read as part of one. Change --out.")
    with suppress(InputError):
        if any(target.name == table["file"] for table in read_manifest(target.parent)["tables"].values()):
            raise OutputError(f"{path} is one of a run's own tables. Change --out.")
    with scratch_beside(target):
        check_file_is_free(path, overwrite)


def write_joined(
    pieces: Pieces, path: Path, overwrite: bool, cautions: Sequence[Caution] = ()
) -> dict[str, Any]:
    """Returns the command's figures."""
    rows, formulas = 0, Counter[str]()

    def prepared(fetch: Callable[[], pa.Table]) -> pa.Table:
        nonlocal rows
        piece = fetch()
        if file.suffix == ".csv":
            piece, counts = without_formulas(flattened(piece))
            formulas.update(counts)
        if not rows:
            _check_types(piece, file.with_stem("trial"))
        rows += len(piece)
        return piece

    with publishing_file(path, overwrite, holds_values=True) as file:
        names = write_table([partial(prepared, piece) for piece in pieces], file).names
    said = warnings_and_notes([*cautions, *formula_warnings(formulas)])
    return {"file": str(path), "rows": rows, "columns": names, **said}


def _check_types(piece: pa.Table, trial: Path) -> None:
    """Arrow's own error would not name the column."""
    for place, field in enumerate(piece.schema):
        try:
            write_table(in_memory(piece.select([place])[:1]), trial)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise OutputError(
                f"a {trial.suffix} file cannot hold the column {field.name!r}, which is of the type "
                f"{field.type}. Give --out a name that ends in .arrow."
            ) from error
