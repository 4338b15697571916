"""Write one HTML page that says how a run went."""

import os
from typing import Any

from fastlink.finished.outcome import GivenRun, Outcome, linked_run, run_ids
from fastlink.page.html import page, register_page
from fastlink.page.verdict import register_verdict, verdict
from fastlink.results.formats import document_path, write_document


def report(run: GivenRun, *, out: str | os.PathLike[str]) -> dict[str, Any]:
    """Write the page `out`, and return its `verdict` and what needs `attention`. The inputs are not read."""
    run, path = linked_run(run, "report", or_register=True), document_path(out, ".html", ".htm")
    if run.summary["verb"] == "resolve":
        html = register_page(run, words := register_verdict(run))
    else:
        outcome = Outcome(run, run_ids(run))
        html = page(outcome, words := verdict(outcome))
    write_document(path, html.encode(), replace=True)
    return {"page": str(path), **words}
