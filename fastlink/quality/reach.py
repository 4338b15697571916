"""How many of the true pairs some pass reaches, from the inputs a piece at a time."""

import numpy as np

from fastlink.fields.partition import rule_hashes
from fastlink.quality.truth import as_pairs
from fastlink.run.index import places_in
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Originals, some_of
from fastlink_kernels.jit import Array

_KEYS_AT_ONCE = 5_000_000  # of one file; each lot takes a reading of the files


def count_reached(outcome: Outcome, originals: Originals, numbers: Array) -> int:
    """Of the pairs with these `numbers`."""
    step, reached = _KEYS_AT_ONCE // len(originals.job.block or [()]), 0
    for start in range(0, len(numbers), step):
        pairs = as_pairs(numbers[start : start + step])
        a, b = (_keys(outcome, originals, side, pairs.of(side)) for side in (0, 1))
        reached += int(((a == b) & (a > 0)).any(axis=0).sum())
    return reached


def _keys(outcome: Outcome, originals: Originals, side: int, records: Array) -> Array:
    """[pass, record]: a hash of its key, or 0 if it is in no block."""
    inputs, wanted = originals.sample, np.unique(records)
    rules = inputs.partition.job.block or ()
    keys = np.zeros((len(rules), len(wanted)), np.uint64)
    for piece in originals.pieces(side):
        places = places_in(wanted, outcome.numbers(side, piece.ids))
        partition = inputs.of_others(inputs.alone(side, some_of(piece, places >= 0))).partition
        for of_rule, rule in zip(keys, rules, strict=True):
            hashes = rule_hashes(partition.records, partition.profile, rule)[side]
            of_rule[places[places >= 0]] = hashes * partition.filled[side]
    return keys[:, places_in(wanted, records)]
