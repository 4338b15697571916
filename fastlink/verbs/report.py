"""Write one HTML page that says how a run went."""

import os
from typing import Any

from fastlink.finished.outcome import GivenRun, Outcome, linked_run, run_ids
from fastlink.page.html import page
from fastlink.page.verdict import verdict
from fastlink.results.formats import document_path, write_document


def report(run: GivenRun, *, out: str | os.PathLike[str]) -> dict[str, Any]:
    """Write the page `out`, and return its `verdict` and what needs `attention`. The inputs are not read."""
    run, path = linked_run(run, "report"), document_path(out, ".html", ".htm")
    outcome = Outcome(run, run_ids(run))
    words = verdict(outcome)
    write_document(path, page(outcome, words).encode(), replace=True)
    return {"page": str(path), **words}
