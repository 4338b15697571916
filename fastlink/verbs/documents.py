"""Where a page or a sheet for people is written."""

import os
from pathlib import Path

from fastlink.errors import OutputError


def document_path(out: str | os.PathLike[str], *suffixes: str) -> Path:
    path = Path(out)
    if path.suffix.lower() not in suffixes:
        raise OutputError(f"{path} must end in {suffixes[0]}, which is its format. Change --out.")
    return path


def write_document(path: Path, content: bytes, replace: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if replace else "xb") as file:
            file.write(content)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}. Choose another --out.") from error
