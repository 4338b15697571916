"""The charts' common look, and a figure as SVG that a page can hold."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

MATCH, NON_MATCH, NEUTRAL, INK = "#1f6fb2", "#d2691e", "#c3cad3", "#222b36"
WIDTH = 4.6  # inches: legible on a phone, and two go side by side on paper

Subject = TypeVar("Subject")

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,  # a column may be named with dollars
    "svg.fonttype": "none",  # text stays text, which can be searched and read aloud
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#77818d",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "legend.frameon": False,
}


def svg(draw: Callable[[Figure, Subject], None], subject: Subject) -> Markup:
    text = io.StringIO()
    # The salt keeps the charts' inner ids apart, and the same from one report to the next.
    with matplotlib.rc_context(_STYLE | {"svg.hashsalt": draw.__name__}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        figure = Figure((WIDTH, 3.0), layout="constrained")
        draw(figure, subject)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # matplotlib's style sheet is for `*`, which in a notebook is everything. style.css has its rules.
    return Markup(re.sub("<style.*?</style>", "", text.getvalue()[text.getvalue().index("<svg") :], count=1))


def count_axis(axes: Any, label: str, most: float) -> None:
    """A logarithmic scale, since the counts that matter are the small ones."""
    axes.set(yscale="log", ylabel=label, ylim=(0.5, max(3 * most, 12)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    axes.minorticks_off()
