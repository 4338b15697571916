"""The command on small partitions, logging each task that it finishes, and signalled as a given one starts.

usage: doomed.py LOG SIGNAL TASK ARGUMENTS...
"""

import os
import sys
from pathlib import Path


def watch(log, signal, fatal):
    from fastlink.engine.store import DiskStore

    put = getattr(DiskStore.put, "unwatched", DiskStore.put)

    def watched(store, name, parts):
        fired = Path(f"{log}.fired")
        if name.partition(".")[2] == fatal and not fired.exists():
            fired.touch()
            os.kill(os.getpid(), signal)
        put(store, name, parts)
        with Path(log).open("a") as file:
            print(name, file=file)

    watched.unwatched = put
    DiskStore.put = watched if log else put


if __name__ == "__main__":
    from fastlink.cli.process import run
    from fastlink.read import partitions
    from fastlink.run import finished as results

    _, log, signal, fatal, *sys.argv[1:] = sys.argv
    partitions.PARTITION_RECORDS = 2000
    watch(log, int(signal), fatal)
    if fatal == "write":
        results.job_file_text = lambda _: os.kill(os.getpid(), int(signal))
    run()
