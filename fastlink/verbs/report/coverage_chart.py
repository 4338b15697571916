"""The census's coverage of each stratum, with its interval."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from fastlink.verbs.report.canvas import INK, MATCH, NON_MATCH, WIDTH, svg

Strata = Sequence[Mapping[str, Any]]

_MOST_STRATA = 60
_SERIES = ((MATCH, "o"), (NON_MATCH, "s"), (INK, "^"))  # the shapes tell them apart on grey paper


def coverage_chart(strata: Strata) -> Markup | None:
    """None if the strata with an estimate are too few or too many for a chart."""
    estimated = [row for row in strata if row["population"] is not None]
    return svg(_coverage, estimated) if 1 < len(estimated) <= _MOST_STRATA else None


def _coverage(figure: Figure, strata: Strata) -> None:
    """A column with few values, such as sex, gives the series, and the others give the rows."""
    values = {column: list(dict.fromkeys(row["by"][column] for row in strata)) for column in strata[0]["by"]}
    fewest = min(values, key=lambda column: len(values[column]))
    parted_by = fewest if len(values) > 1 and len(values[fewest]) <= len(_SERIES) else None
    names = [", ".join(value for column, value in row["by"].items() if column != parted_by) for row in strata]
    rows, series = list(dict.fromkeys(names)), values[parted_by] if parted_by else [None]
    figure.set_size_inches(WIDTH, 1.2 + 0.17 * len(rows) * (len(series) + 0.5))
    axes = figure.subplots()
    for row, name in zip(strata, names, strict=True):
        number = series.index(row["by"].get(parted_by))
        colour, marker = _SERIES[number]
        height = rows.index(name) + 0.28 * (number - (len(series) - 1) / 2)
        axes.plot([1 - end for end in row["undercount_rate_interval"]], [height, height], color=colour)
        axes.plot(1 - row["undercount_rate"], height, marker, color=colour, markersize=4.5)
    axes.axvline(1, color=INK, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(rows)), rows)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="census ÷ population")
    axes.set_ylabel(", ".join(column for column in values if column != parted_by))
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    if parted_by:
        keys = [axes.plot([], [], marker, color=colour)[0] for colour, marker in _SERIES[: len(series)]]
        figure.legend(keys, [f"{parted_by} {value}" for value in series], loc="outside upper right", ncols=3)
