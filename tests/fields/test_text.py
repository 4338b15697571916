import tracemalloc

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column
from fastlink.fields.grading import make_grader
from fastlink.fields.text import hashed, weigh_terms
from fastlink.job.settings import Field


def notes(count, words):
    draw = np.random.default_rng(0)
    texts = (" ".join(f"wórd{number}" for number in draw.integers(50, size=words)) for _ in range(count))
    return pa.array(["", *sorted(texts)], pa.large_string())


def test_terms_and_hashes_do_not_depend_on_the_pieces(monkeypatch):
    def found():
        return [*weigh_terms(np.array([0, 5, 36]), [(1, values, False)]), hashed(values, 0)]

    values = notes(30, 6)
    whole = found()
    monkeypatch.setattr("fastlink.fields.text._BYTES_AT_ONCE", 70)
    assert all(map(np.array_equal, found(), whole))


def test_free_text_is_graded_without_a_copy_of_it(monkeypatch):
    monkeypatch.setattr("fastlink.fields.text._BYTES_AT_ONCE", 10_000)
    values, codes = notes(300, 1000), np.arange(300, dtype=np.uint32)
    columns = [Column(Field("note", "note", "note"), "text", values, (codes, codes), "text")]
    make_grader(columns, {})  # loads the kernels
    tracemalloc.start()
    make_grader(columns, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes
