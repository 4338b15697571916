import subprocess
import sys

# In a process of its own, which has loaded no kernel yet.
REHEARSED_AND_RUN = """
import gc, numba, fastlink
from fastlink.verbs.demo.files import make_census
from fastlink.cli import first_run

def loaded():
    kernels = [own for own in gc.get_objects() if isinstance(own, numba.core.dispatcher.Dispatcher)]
    return {own: len(own.signatures) for own in kernels if own.signatures}

first_run.rehearse_scan()
first_run.rehearse_model()
rehearsed = loaded()
fastlink.link(*make_census(areas=10)[:2], block="area")
assert len(rehearsed) > 15 and loaded().items() >= rehearsed.items()
"""


def test_the_rehearsals_call_the_kernels_with_the_types_of_a_real_job():
    subprocess.run([sys.executable, "-c", REHEARSED_AND_RUN], check=True)
