"""Numbers and names as the pages write them."""

from collections.abc import Sequence


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def span(ends: Sequence[float]) -> str:
    return " to ".join(f"{round(end):,}" for end in ends)


def percent_span(ends: Sequence[float]) -> str:
    return " to ".join(f"{100 * end:z.1f}" for end in ends)


def percent(share: float | None) -> str:
    """A share that is not quite nothing, or not quite all, is never rounded to it."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
