"""A benchmark's figures: as a Markdown table, and as JSON, with the machine that gave them."""

import json
import platform
import re
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastlink.job.threads import usable_cores

Row = dict[str, Any]


def make_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures here too")
    return parser


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    text = listing.read_text() if listing.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    name = model[1] if model else platform.processor() or platform.machine()
    return name + (" (AVX-512)" if "avx512bw" in text else " (AVX2)" if "avx2" in text else "")


def _cell(value: Any, decimals: int) -> str:
    if isinstance(value, float):
        return f"{value:,.{decimals if abs(value) < 10 else 1}f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def report(rows: Sequence[Row], file: Path | None, peers: Sequence[str] = (), decimals: int = 3) -> None:
    """`peers` are the packages whose versions matter, besides fastlink's own."""
    versions = {name: version(name) for name in ("fastlink-census", "numba", *peers)}
    print(f"{processor()}, {usable_cores()} cores; " + ", ".join(map(" ".join, versions.items())) + "\n")
    headers = list(dict.fromkeys(name for row in rows for name in row))
    lines = [headers, *([_cell(row.get(name), decimals) for name in headers] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
    if file:
        figures = {"processor": processor(), "cores": usable_cores(), "versions": versions, "rows": rows}
        file.write_text(json.dumps(figures, indent=1) + "\n")
