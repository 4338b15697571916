import pyarrow as pa
import pytest

import fastlink
from fastlink.job.options import FORMATS

AWKWARD_IDS = ["001", "1", "NULL", "1e3", "12345678901234567890123", 'a,"b"', "two\nlines", "王"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("records", [0, 1, 2000])
def test_a_run_is_loaded_as_it_was_saved(census, method, format, records, tmp_path):
    ids = AWKWARD_IDS + census.a["id"].to_pylist()[len(AWKWARD_IDS) :]
    a = census.a.set_column(0, "id", pa.array(ids))[:records]
    run = fastlink.link(a, census.b, block="area", method=method, format=format, out=tmp_path)
    loaded = fastlink.load(tmp_path)
    for name in ("links", "candidates", "unlinked_a", "unlinked_b", "blocks"):
        assert (tmp_path / f"{name}.{format}").exists()
        assert getattr(loaded, name).equals(getattr(run, name)), name
    assert {*loaded.links["id_a"].to_pylist(), *loaded.unlinked_a["id"].to_pylist()} == set(ids[:records])
    assert (loaded.summary, loaded.model, loaded.job) == (run.summary, run.model, run.job)
