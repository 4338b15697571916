"""A job's tasks are timed on a local cluster of two workers, and its graph is replayed on many more.

The replay is a simulation. It leaves out the network, and supposes that the shared disk keeps up.
"""

import heapq
import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import dask
from distributed import Client, LocalCluster

from bench.process import Stopwatch, warm_stopwatch
from bench.report import Row, make_parser, report
from bench.scale import census_of
from bench.sets import census_folder

# As docs/production.md advises.
WORKERS_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": 128 << 20,
    "MALLOC_MMAP_THRESHOLD_": 32 << 20,
    "OMP_NUM_THREADS": 1,
}
_EMPTY_TASKS = 300


@dataclass(frozen=True)
class Trace:
    steps: list[dict[str, Any]]  # of the calling process, each with the seconds that it worked `before` it
    task_seconds: dict[str, float]
    dask_seconds: tuple[float, float]  # see _costs_of_a_task
    seconds: float
    callers_share: float  # of all CPU time, from its first task on
    callers_peak_mb: float


def record(stopwatch: Stopwatch, folder: Path) -> Trace:
    settings = {
        "distributed.nanny.pre-spawn-environ": WORKERS_SETTINGS,
        "distributed.admin.low-level-log-length": None,
    }
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set(settings),
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        flags, file = ["--scheduler", cluster.scheduler_address], stopwatch.scratch / "trace.json"
        with census_folder(None, areas=30) as small:  # so that the workers have loaded the kernels
            stopwatch.link(small, flags)
        dask_seconds = _costs_of_a_task(client)
        client.get_task_stream()  # which starts the recording
        cpu_before, began = _workers_cpu_seconds(client), time.time()
        usage = stopwatch.link(folder, flags, ("bench.traced", file)).usage
        cpu_seconds, stream = _workers_cpu_seconds(client) - cpu_before, client.get_task_stream(start=began)
    caller = json.loads(file.read_text())
    steps, ends = caller["steps"], [began, *(step["ended"] for step in caller["steps"])]
    steps.append({"began": began + usage.seconds})
    for step, end in zip(steps, ends, strict=True):
        step["before"] = step["began"] - end
    task_seconds = {
        task["key"][-1]: sum(
            lap["stop"] - lap["start"] for lap in task["startstops"] if lap["action"] == "compute"
        )
        for task in stream
        if isinstance(task["key"], tuple)
    }
    share = caller["cpu_seconds"] / (caller["cpu_seconds"] + cpu_seconds)
    return Trace(steps, task_seconds, dask_seconds, usage.seconds, share, usage.peak_mb)


def _workers_cpu_seconds(client: Client) -> float:
    return float(sum(client.run(time.process_time).values()))


def _costs_of_a_task(client: Client) -> tuple[float, float]:
    """The seconds that an empty task takes among many side by side, and as one of a chain.

    The first is charged to the scheduler, which handles one task at a time, and the second to the worker.
    """

    def seconds_each(name: str, argument: Callable[[int], object]) -> float:
        graph, start = {(name, n): (int, argument(n)) for n in range(_EMPTY_TASKS)}, time.perf_counter()
        client.get(graph, list(graph))
        return (time.perf_counter() - start) / _EMPTY_TASKS

    return seconds_each("beside", int), seconds_each("chain", lambda n: ("chain", n - 1) if n else 0)


class _Cluster:
    """Whenever a worker is free, it takes the ready task that was sent first."""

    def __init__(self, trace: Trace, workers: int) -> None:
        self.now, self.pending = 0.0, set[str]()
        self._trace, self._idle, self._scheduler_free = trace, workers, 0.0
        self._ready: list[tuple[int, str]] = []
        self._running: list[tuple[float, str]] = []
        self._lacking: dict[str, set[str]] = {}
        self._dependents: dict[str, list[tuple[int, str]]] = defaultdict(list)

    def send(self, graph: dict[str, list[str]]) -> None:
        for task, needs in graph.items():
            entry = len(self._lacking), task
            self._lacking[task] = self.pending.intersection(needs)
            self.pending.add(task)
            for needed in self._lacking[task]:
                self._dependents[needed].append(entry)
            if not self._lacking[task]:
                heapq.heappush(self._ready, entry)
        self._start_tasks()

    def work_until(self, moment: float) -> None:
        while self._running and self._running[0][0] <= moment:
            self.finish_next()
        self.now = moment

    def finish_next(self) -> None:
        self.now, task = heapq.heappop(self._running)
        self.pending.remove(task)
        self._idle += 1
        for number, dependent in self._dependents.pop(task, []):
            self._lacking[dependent].remove(task)
            if not self._lacking[dependent]:
                heapq.heappush(self._ready, (number, dependent))
        self._start_tasks()

    def _start_tasks(self) -> None:
        while self._idle and self._ready:
            _, task = heapq.heappop(self._ready)
            of_scheduler, of_worker = self._trace.dask_seconds
            self._scheduler_free = max(self._scheduler_free, self.now) + of_scheduler
            end = self._scheduler_free + of_worker + self._trace.task_seconds[task]
            heapq.heappush(self._running, (end, task))
            self._idle -= 1


def replay(trace: Trace, workers: int) -> float:
    """The seconds that the whole command would take."""
    cluster = _Cluster(trace, workers)
    for step in trace.steps:
        cluster.work_until(cluster.now + step["before"])
        cluster.send(step.get("sent", {}))
        while not cluster.pending.isdisjoint(step.get("awaited", ())):
            cluster.finish_next()
    return cluster.now


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="for the generated files and the traces, which are kept")
    parser.add_argument("--times", type=int, nargs="+", default=[10, 100], help="multiples of the census job")
    options, rows = parser.parse_args(), list[Row]()
    with warm_stopwatch(options.folder) as stopwatch:
        for multiple in options.times:
            trace = record(stopwatch, census_of(options.folder, multiple))
            (options.folder / f"trace-x{multiple}.json").write_text(json.dumps(asdict(trace)))
            alone = replay(trace, 1)
            rows.append(
                {
                    "job": f"{multiple}x",
                    "tasks": len(trace.task_seconds),
                    "ms of Dask a task": 1000 * sum(trace.dask_seconds),
                    "caller's % of CPU": 100 * trace.callers_share,
                    "caller's peak MB": round(trace.callers_peak_mb),
                    "seconds on 2": trace.seconds,
                    "replayed on 2": replay(trace, 2),
                    **{f"speed-up on {workers}": alone / replay(trace, workers) for workers in (16, 64, 256)},
                }
            )
    report(rows, options.json, ["distributed"], decimals=2)


if __name__ == "__main__":
    main()
