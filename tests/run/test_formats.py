import errno
import time
from threading import Event

import pyarrow as pa
import pytest
from pyarrow import csv

import fastlink
from fastlink.job.options import FORMATS
from fastlink.run.formats import write_table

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


def test_csv_spelt_in_runs_is_that_of_arrow(monkeypatch, tmp_path):
    monkeypatch.setattr("fastlink.run.formats._CSV_ROWS", 3)
    table = pa.table({"id": [*AWKWARD_IDS, None, ""], "weight": [k / 3 for k in range(10)]})
    write_table([lambda: table[:0], lambda: table[:7], lambda: table[7:]], tmp_path / "runs.csv")
    csv.write_csv(table, tmp_path / "whole.csv")
    assert (tmp_path / "runs.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_no_table_is_still_being_written_after_a_fault(census, tmp_path):
    started, fetching = Event(), []

    def slow():
        fetching.append(True)
        started.set()
        time.sleep(0.05)
        fetching.pop()
        return pa.table({"id": ["1"]})

    def faulty():
        assert started.wait(30)
        raise OSError(errno.ENOSPC, "full")

    run = fastlink.link(census.a, census.b, block="area")
    run._tables.update(links=[faulty], candidates=[slow] * 4)
    with pytest.raises(fastlink.OutputError, match="full"):
        run.save(tmp_path / "run")
    assert not fetching
