"""The command, with a clock on the stages that have several tasks. All other time is serial.

`python -m bench.clocked FILE ARGUMENTS` writes their seconds to FILE.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastlink.cli import main, process


def clocked_main() -> int:
    from fastlink.engine.scheduler import Scheduler  # only once the process is set up

    file, laps = Path(sys.argv.pop(1)), []

    def clock(execute: Any) -> Any:
        def clocked(scheduler: Scheduler, calls: Sequence[object], done: object) -> None:
            start = time.perf_counter()
            execute(scheduler, calls, done)
            laps.append((time.perf_counter() - start) * (len(calls) > 1))

        return clocked

    for name in ("_on_threads", "_on_cluster"):
        setattr(Scheduler, name, clock(getattr(Scheduler, name)))
    status = main()
    file.write_text(str(sum(laps)))
    return status


if __name__ == "__main__":
    vars(process)["main"] = clocked_main
    process.run()
