"""Cases as a workbook for clerks."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import numpy as np

from fastlink.read.sheet import COLUMNS, NONE, REMARK, SIDES, UNSURE, Stamp
from fastlink.verbs.review.cases import Cases
from fastlink.verbs.review.display import Value, further_values, rosters, used_columns, values_of
from fastlink.verbs.review.text_sheet import TextSheet, fitted_text
from fastlink_kernels.jit import Array

MOST_CASES = 100_000  # with their candidates, they fit in a worksheet's million rows
_VERDICT, _STAMP = COLUMNS.index("verdict"), COLUMNS.index("fastlink")
REMARK_WIDTH = 30
_INSTRUCTIONS = (
    f"In each yellow cell, choose the candidate that is the same person, “{NONE}” or “{UNSURE}”.",
    "Orange values differ from the record's, in the underlined characters. Grey ones have a side missing.",
)


def workbook(cases: Cases, stamp: Stamp, shown: Sequence[str]) -> bytes:
    """`shown` names further columns of the inputs. An audit hides whom the housemates are linked to."""
    outcome, inputs, questions = cases.outcome, cases.inputs, cases.questions
    side, blind, housed = cases.side, stamp.purpose == "audit", bool(inputs.partition.job.household)

    def rows(side: int, records: Array) -> Iterator[tuple[str, tuple[Value, ...]]]:
        further = further_values(inputs, side, records, shown)
        if housed:
            partners = None if blind else outcome.partners(0 if outcome.one_file else side)
            further.append(rosters(inputs, side, records, partners))
        ids = inputs.texts[side].ids.take(records).to_pylist()
        for record_id, values, *texts in zip(ids, values_of(inputs, side, records), *further, strict=True):
            yield record_id, (*values, *(Value(text, 0) for text in texts))

    heads = rows(side, np.array([question.record for question in questions], np.int64))
    candidates = rows(
        1 - side,
        np.array([candidate for question in questions for candidate in question.candidates], np.int64),
    )
    names = [*(column.field.name for column in used_columns(inputs)), *shown, *["housemates"] * housed]
    sheet = Sheet(stamp, list(names) if blind else [*names, "engine's opinion"])
    for case, (question, (identifier, values)) in enumerate(zip(questions, heads, strict=True), 1):
        sheet.add_record(case, SIDES[side], identifier, values, len(question.candidates))
        for number, opinion in enumerate(question.candidates.values(), 1):
            other, theirs = next(candidates)
            sheet.add_candidate(case, number, other, theirs, values, opinion)
    return sheet.close()


class Sheet:
    def __init__(self, stamp: Stamp, fields: Sequence[str]) -> None:
        self._stamp, self._headers = stamp, (*COLUMNS, *fields, REMARK)
        self._sheet = TextSheet(stamp.purpose, _INSTRUCTIONS, self._headers)

    def add_record(
        self, case: int, file: str, identifier: str, values: Sequence[Value], choices: int
    ) -> None:
        self._begin_row(case, file, identifier, "record")
        for column in range(len(COLUMNS), len(self._headers)):
            self._sheet.write(column, "", "record")
        for column, value in enumerate(values, len(COLUMNS)):
            self._sheet.write(column, fitted_text(value.text), "record")
        self._sheet.offer(_VERDICT, [*map(str, range(1, choices + 1)), NONE, UNSURE])
        self._sheet.write(len(self._headers) - 1, "", "remark")

    def add_candidate(
        self,
        case: int,
        number: int,
        identifier: str,
        values: Sequence[Value],
        record: Sequence[Value],
        opinion: str,
    ) -> None:
        self._begin_row(case, str(number), identifier, "plain")
        for column, (value, of_record) in enumerate(zip(values, record, strict=True), len(COLUMNS)):
            text = fitted_text(value.text)
            if value.code == of_record.code:
                self._sheet.write(column, text, "plain")
            elif value.code and of_record.code:
                self._sheet.write(column, text, "different", _changes(fitted_text(of_record.text), text))
            else:
                self._sheet.write(column, text, "missing")
        if opinion:
            self._sheet.write(len(COLUMNS) + len(values), opinion, "plain")

    def close(self) -> bytes:
        return self._sheet.close({_STAMP: 0, len(self._headers) - 1: REMARK_WIDTH})

    def _begin_row(self, case: int, label: str, identifier: str, style: str) -> None:
        self._sheet.next_row()
        for column, text in enumerate((str(case), "", label, identifier, str(self._stamp))):
            self._sheet.write(column, text, style)


def _changes(record: str, candidate: str) -> list[tuple[str, bool]]:
    """The candidate's text in runs, marked where the record lacks them; none if little is shared."""
    matcher = SequenceMatcher(None, list(map(str.lower, record)), list(map(str.lower, candidate)))
    if matcher.ratio() < 0.6:
        return []
    return [
        (candidate[start:end], step != "equal")
        for step, _, _, start, end in matcher.get_opcodes()
        if end > start
    ]
