"""What the commands on a finished run share: their arguments, and their tables."""

from argparse import ArgumentParser
from collections.abc import Sequence


def add_run(parser: ArgumentParser, inputs: bool = True) -> None:
    parser.add_argument("run", metavar="DIR", help="the run folder")
    for side in "ab" if inputs else "":
        parser.add_argument(f"--{side}", metavar="FILE", help=f"input {side.upper()}, if it has moved")


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """`sides` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
