import pytest

import fastlink


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"method": "gamma"}, "one of"),
        ({"format": "xml"}, "format"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"workers": 0}, "workers"),
        ({"false_link_cost": 0}, "false_link_cost"),
        ({"false_link_cost": True}, "false_link_cost"),
        ({"missed_link_cost": float("inf")}, "missed_link_cost"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "utf-8=zip"}, "--encoding"),
        ({"on": []}, "--on"),
        ({"on": [1]}, "column names"),
        ({"on": "name,name"}, "twice"),
        ({"block": "name:soundex"}, "transform"),
        ({"evolution": {"populaton": 10}}, "Did you mean 'population'"),
        ({"evolution": {"population": 3}}, "4 or more"),
        ({"evolution": {"mutation": 1.5}}, "from 0 to 1"),
        ({"evolution": {"loss": max}, "solver": "exact"}, "loss"),
    ],
    ids=str,
)
def test_a_wrong_option_is_named(census, options, named):
    with pytest.raises(fastlink.OptionError, match=named):
        fastlink.link(census.a, census.b, **options)


def test_the_defaults_of_beta_are_the_papers(census):
    job = fastlink.link(census.a, census.b, block="area", method="beta").job
    assert job["solver"] == "evolution" and "false_link_cost" not in job
    assert job["evolution"] == {"population": 300, "generations": 200, "mutation": 0.1, "stall": 50}
