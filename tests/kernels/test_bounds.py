"""Compiled kernels do not check their indices, so a stray one would pass unseen in the other tests."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fastlink_kernels.levenshtein import edit_space, fill_edits, pack

CHECKED = os.environ.get("NUMBA_BOUNDSCHECK") == "1"

if CHECKED:

    def test_a_vector_that_overhangs_its_row_is_caught():
        strings, first = pack(np.array([97]), np.array([1])), np.zeros(1, np.uint32)
        with pytest.raises(IndexError):
            fill_edits(strings, first, first, edit_space(strings), np.zeros((2, 31), np.uint16))

else:

    def test_the_kernels_pass_with_bounds_checks_on():
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(__file__).parent],
            env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"},  # quicker to compile
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
