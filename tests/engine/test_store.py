"""Values come back from the work folder as they went in, and tasks run once, when they are needed."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fastlink.engine.scheduler import Scheduler
from fastlink.engine.store import DiskStore, MemoryStore
from fastlink.job.settings import Field
from fastlink.job.threads import local_threads, parallel_map
from fastlink_kernels.evidence import Observed


def test_a_value_comes_back_whole(tmp_path):
    codes, ids = np.arange(6, dtype=np.uint32), pa.array(["x", "", "é"], pa.large_string())[1:]
    table = pa.table({"tags": [["a"], None], "sex": pa.array(["F", "M"]).dictionary_encode()})
    observed = Observed(np.eye(3, dtype=np.bool_)[::2], np.zeros((0, 4), np.float32))
    plain = {("a", "b"): [Field("name", "a", "b", distance=max), Path("x"), None, np.inf, (1, "1")]}
    store = DiskStore(tmp_path, "job", [min, max])
    store.put("task", [("arrays", ((codes, codes), ids, table, observed)), ("plain", plain)])
    (a, b), own_ids, own_table, (levels, commonness) = store.get("task", "arrays")
    assert a is b and a.dtype == np.uint32 and a.flags.writeable and a.tolist() == codes.tolist()
    assert own_ids.equals(ids) and own_table.equals(table) and store.get("task", "plain") == plain
    assert levels.tolist() == observed.cells.tolist() and commonness.shape == (0, 4)
    assert pa.ipc.open_stream(tmp_path / "task").read_all().num_rows == 1


@pytest.mark.parametrize("keep", [0, 3, 40, -1])
def test_a_file_that_was_cut_short_or_is_another_jobs_is_dropped(tmp_path, keep):
    store = DiskStore(tmp_path, "job")
    for name in ("whole", "cut"):
        store.put(name, [("", np.arange(9))])
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:keep])
    assert store.drop_unsound() and [path.name for path in tmp_path.iterdir()] == ["whole"]
    assert not DiskStore(tmp_path, "another").drop_unsound()


def test_a_task_runs_when_it_is_needed_and_again_only_if_it_was_discarded():
    ran = []

    def doubled(number):
        ran.append(number)
        return 2 * number

    with local_threads(2) as threads:
        scheduler = Scheduler(MemoryStore(), threads)
        doubles = scheduler.map("double", doubled, [1, 2, 3])
        total = scheduler.call("sum", lambda numbers: sum(numbers), numbers=doubles[:2])
        assert not ran and scheduler.get(total) == 6 and sorted(ran) == [1, 2]
        scheduler.discard(doubles[:1])
        assert scheduler.get(total) == 6 and len(ran) == 2
        assert list(scheduler.values(doubles)) == [2, 4, 6] and sorted(ran) == [1, 1, 2, 3]


def test_nested_loops_share_the_threads_and_pass_an_error_on():
    with local_threads(2):
        rows = parallel_map(lambda row: parallel_map(lambda column: row * column, range(9)), range(9))
        assert rows == np.outer(range(9), range(9)).tolist()
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda number: 1 / (number - 40), range(99))
