"""The command on a cluster, with a record of what it asked of the cluster and when.

`python -m bench.traced FILE ARGUMENTS` writes the record to FILE, as JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from fastlink.cli import main, process


def traced_main() -> int:
    from fastlink.engine.scheduler import Graph, Scheduler  # only once the process is set up

    file, steps, cpu_at_start = Path(sys.argv.pop(1)), list[dict[str, Any]](), list[float]()
    submit, wait = Scheduler._submit, Scheduler._on_cluster

    def traced_submit(scheduler: Scheduler, graph: Graph) -> None:
        cpu_at_start.append(time.process_time())
        new = {task: needs for task, needs in graph.items() if task not in scheduler._started}
        submit(scheduler, graph)
        steps.append({"sent": new, "began": time.time(), "ended": time.time()})

    def traced_wait(scheduler: Scheduler, graph: Graph, wanted: list[str], finished: Any) -> None:
        wait(scheduler, graph, wanted, finished)
        steps.append({"awaited": wanted, "began": steps[-1]["ended"], "ended": time.time()})

    Scheduler._submit, Scheduler._on_cluster = traced_submit, traced_wait  # type: ignore[assignment, method-assign]
    status = main()
    file.write_text(json.dumps({"steps": steps, "cpu_seconds": time.process_time() - cpu_at_start[0]}))
    return status


if __name__ == "__main__":
    vars(process)["main"] = traced_main
    process.run()
