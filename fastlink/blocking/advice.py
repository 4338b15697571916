"""What a user should hear about the passes: before the work, and about what they lost."""

from collections.abc import Callable, Sequence

import numpy as np

from fastlink.blocking.passes import NO_KEY, Pass
from fastlink.job.settings import Rule, spell
from fastlink.journal import Journal
from fastlink_kernels.jit import Array

_HEAP_PAIRS = 1_000_000
_HEAP_RATIO = 8  # times the records of the largest block that is taken to be ordinary
_MOST_HEAPS = 4


def heaped_blocks(blocking: Pass) -> Array:
    """The blocks so much larger than the rest that their key is probably a placeholder."""
    if len(blocking.block_pairs) < 2:
        return np.zeros(0, np.int64)
    # Against a typical block, the commonest surname would pass for a placeholder.
    usual = np.sort(blocking.block_pairs)[-1 - min(_MOST_HEAPS, len(blocking.block_pairs) // 2)]
    return np.flatnonzero(blocking.block_pairs >= max(_HEAP_PAIRS, _HEAP_RATIO**2 * usual))


def no_shared_key(within: bool) -> str:
    if within:
        return "no two records share a value of this key, so it compares nothing."
    return (
        "no value of this key is in both files, so it compares nothing. `fastlink plan` shows their values."
    )


def announce(passes: Sequence[Pass], present: tuple[Array, Array], journal: Journal) -> None:
    for blocking in passes:
        name = spell(blocking.rule)
        journal.say(f"pass {name}: {blocking.sizes.shape[1]:,} blocks, {blocking.pairs:,} pairs")
        if not blocking.pairs and blocking.rule and all(side.any() for side in present):
            journal.warn(f"pass {name}: {no_shared_key(blocking.within)}")
        if (heaps := heaped_blocks(blocking)).size:
            largest = heaps[blocking.block_pairs[heaps].argmax()]
            a, b = blocking.sizes[:, largest]
            journal.warn(
                f"pass {name}: block {largest + 1} holds {a:,} × {b:,} records, far more than the others. "
                "If its key means unknown, list it under `missing` in a [[field]] table. "
                "`fastlink plan` shows it."
            )
    keyless = [
        (present[side] & np.all([blocking.blocks[side] == NO_KEY for blocking in passes], axis=0)).sum()
        for side in (0, 1)
    ]
    if any(keyless):
        of_b = "" if passes[0].within else f" of A and {keyless[1]:,} of B"
        journal.warn(
            f"{keyless[0]:,} records{of_b} lack the key of "
            f"{'every pass' if len(passes) > 1 else 'pass ' + spell(passes[0].rule)}. Another --block can "
            "reach them."
        )


def recovering_pass(
    choices: Sequence[tuple[Rule, float]], reached: Callable[[Rule], float]
) -> tuple[Rule, float]:
    """Of keys and their pairs, the one that reaches the largest share of the lost matches, and that share."""
    shares = [(round(reached(rule), 2), -pairs, number) for number, (rule, pairs) in enumerate(choices)]
    share, _, number = max(shares)
    return choices[number][0], share
