"""What `explain` gives, as HTML."""

from collections.abc import Mapping
from typing import Any

from fastlink.verbs.report.rendering import render
from fastlink.verbs.report.waterfall import waterfall


def pair_view(explained: Mapping[str, Any], whole_page: bool) -> str:
    steps, zero = waterfall(explained)
    return render(
        "pair.html",
        frame="page.html" if whole_page else "cell.html",
        title=f"{explained['id_a']} and {explained['id_b']}",
        pair=explained,
        steps=steps,
        zero=zero,
    )
