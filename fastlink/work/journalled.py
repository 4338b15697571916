"""A task that has things to say to the user."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastlink.journal import Journal
from fastlink.scheduler import Result
from fastlink.work.tasks import Desk, Work


def journalled(work: Work, stage: str, task: Callable[..., Result], item: Any, journal: Journal) -> Result:
    """Run a stage's only task, which takes a journal after its item and desk, and hear what it has to say."""
    live = journal.progress and journal.prefix is None
    [(result, own)] = work.map(stage, partial(_with_journal, task, live, journal.token), [item])
    journal.absorb(own)
    return result


def _with_journal(
    task: Callable[..., Any], live: bool, token: str, item: Any, desk: Desk
) -> tuple[Any, Journal]:
    journal = Journal(live and desk.alone, token)
    return task(item, desk, journal), journal
