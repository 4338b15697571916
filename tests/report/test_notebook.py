import re
from pathlib import Path

import pytest

import fastlink

RELEASE = Path(__file__).parent.parent / "release" / "1.0"


@pytest.mark.parametrize("verb", ["link", "reidentify"])
def test_a_run_is_drawn_with_styles_that_stay_in_its_cell(verb):
    run = fastlink.load(RELEASE / verb)
    view = run._repr_html_()
    assert f"{run.summary['links']} links" in view and "<svg" in view and "<html" not in view
    [style] = re.findall("<style.*?>(.*?)</style>", view, re.S)
    selectors = ",".join(re.findall("([^{}]*){", re.sub(r"/\*.*?\*/", "", style))).split(",")
    assert all(selector.strip().startswith((".fastlink", "@media")) for selector in selectors)
