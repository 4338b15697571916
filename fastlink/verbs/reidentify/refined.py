"""The default: learn how the two files' columns are related, and who is who, each from the other.

Each of the paper's views gives first soft links. Canonical correlation through those links places both
files in one space, nearness there gives better links, and so on. Links stay soft to the end, because hard
ones confirm their own mistakes. Views that find the truth agree while those that go astray differ, so
their mean is both the better guess and a measure of confidence.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastlink.engine.scheduler import Scheduler
from fastlink.verbs.reidentify.coupling import DEGREES_OF_FREEDOM, Coupling
from fastlink.verbs.reidentify.pairing import Pairing, assign
from fastlink.verbs.reidentify.representatives import representatives, standardised
from fastlink_kernels.jit import Array

# The ridge eases, so that broad relations are settled before fine ones are trusted.
_RIDGES = np.geomspace(1, 1e-6, 60)
_CLOSING_STEPS = 3
_MOST_AXES = 20  # beyond these, affinities would leave the range of a float

View = tuple[str, str]


class Space(NamedTuple):
    """Both files on their canonical axes, scaled so that distance measures a pair's misfit."""

    a: Array
    b: Array
    correlations: Array


def link_refined(
    a: Array, b: Array, views: Sequence[View], tasks: Scheduler, done: Callable[[int], object]
) -> Pairing:
    """Confidence is the link's share of its record, averaged over the views."""
    if len(a) > len(b):
        turned = link_refined(b, a, views, tasks, done)
        return turned._replace(a=turned.b, b=turned.a)
    refined = tasks.map("refine", _refine, views, a=a, b=b)
    tasks.run(refined, done)
    couplings, correlations = zip(*tasks.values(refined), strict=True)
    links = assign(lambda rows: np.mean([each.shares(rows) for each in couplings], axis=0), len(a), len(b))
    fits = [
        {"scaling": scaling, "quantifier": quantifier, "canonical_correlations": found.tolist()}
        for (scaling, quantifier), found in zip(views, correlations, strict=True)
    ]
    return Pairing(*links, {"fits": fits})


def _refine(view: View, a: Array, b: Array) -> tuple[Coupling, Array]:
    first_a, first_b = (standardised(representatives(values, *view)) for values in (a, b))
    coupling = Coupling.between(first_a, first_b, DEGREES_OF_FREEDOM).balanced()
    a, b, appeal = standardised(a), standardised(b), None
    for ridge in _RIDGES:
        space = shared_space(a, b, *coupling.partners(b), ridge)
        # Twice the power of the t density. At its own, soft links blur the fit as fast as it sharpens them.
        power = DEGREES_OF_FREEDOM + len(space.correlations)
        coupling = Coupling.between(space.a, space.b, power, appeal).balanced()
        appeal = coupling.appeal
    for _ in range(_CLOSING_STEPS):
        coupling = coupling.balanced()
    return coupling, space.correlations


def shared_space(a: Array, b: Array, partners: Array, claims: Array, ridge: float) -> Space:
    """Ridge canonical correlation of the centred `a` with `b`, through `Coupling.partners`."""
    b = b - claims @ b / len(a)
    whiten_a, whiten_b = (
        np.linalg.inv(np.linalg.cholesky(scatter / len(a) + ridge * np.eye(len(scatter)))).T
        for scatter in (a.T @ a, b.T * claims @ b)
    )
    axes_a, correlations, axes_b = np.linalg.svd(whiten_a.T @ (a.T @ partners / len(a)) @ whiten_b)
    correlations = correlations[:_MOST_AXES]
    axes = len(correlations)
    # The normal log-likelihood ratio of a pair is −ρ / (1 − ρ²) × (x − y)² / 2, plus a term for each record.
    stretch = np.sqrt(correlations / (1 - correlations**2))
    return Space(
        a @ (whiten_a @ axes_a[:, :axes] * stretch), b @ (whiten_b @ axes_b[:axes].T * stretch), correlations
    )
