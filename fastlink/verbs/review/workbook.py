"""Cases as a workbook. Every value is written as text, so `007` keeps its zeros and `=1+1` is no formula."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from math import ceil

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell

from fastlink.read.sheet import COLUMNS, NONE, REMARK, SIDES, UNSURE, Stamp
from fastlink.verbs.review.cases import Cases
from fastlink.verbs.review.display import Value, further_values, rosters, used_columns, values_of
from fastlink_kernels.jit import Array

MOST_CASES = 100_000  # with their candidates, they fit in a worksheet's million rows
_VERDICT, _STAMP = COLUMNS.index("verdict"), COLUMNS.index("fastlink")
_HEADER_ROW, _WIDEST, _WIDEST_LIST = 2, 80, 200  # a row holds few lines, so those of a list should not wrap
_LONGEST_LINE, _LONGEST_LIST = 1200, 3500  # characters
_MOST_LINES, _LINE_POINTS = 27, 15  # Excel's rows have 409 points at most
_REMARK_WIDTH = 30
_LETTER = 1.2  # the width of one, in that of a digit
_CELLS_IN_A_VALIDATION = 400  # they share, since Excel opens no sheet with over 65,534 validations
_INSTRUCTIONS = (
    f"In each yellow cell, choose the candidate that is the same person, “{NONE}” or “{UNSURE}”.",
    "Orange values differ from the record's, in the underlined characters. Grey ones have a side missing.",
)
_TEXT = {"num_format": "@", "align": "left", "valign": "top", "text_wrap": True}
_STYLES = {
    "header": _TEXT | {"bold": True, "font_color": "#FFFFFF", "bg_color": "#1F3A5F"},
    "record": _TEXT | {"bold": True, "top": 1, "bg_color": "#E4ECF5"},
    "verdict": _TEXT | {"bold": True, "border": 1, "bg_color": "#FFF799", "locked": False},
    "remark": _TEXT | {"border": 1, "bg_color": "#FFFDE7", "locked": False},
    "plain": _TEXT,
    "different": _TEXT | {"bg_color": "#FDE3D0"},
    "missing": _TEXT | {"bg_color": "#E8E8E8"},
    "changed": {"bold": True, "underline": 1, "font_color": "#A61C00"},
}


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
        self._stamp, self._file = stamp, io.BytesIO()
        # In memory, since temporary files would leave record values elsewhere on the disk.
        self._book = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self._sheet = self._book.add_worksheet(stamp.purpose)
        self._styles = {name: self._book.add_format(style) for name, style in _STYLES.items()}
        self._row, self._widths = _HEADER_ROW, [0] * (len(COLUMNS) + len(fields) + 1)
        self._verdict_rows: dict[int, list[int]] = defaultdict(list)  # by the number of candidates
        self._lines: dict[
            tuple[int, int], list[int]
        ] = {}  # their lengths, in the cells that may need several
        for row, line in enumerate(_INSTRUCTIONS):
            self._sheet.write_string(row, 0, line)
        for column, header in enumerate((*COLUMNS, *fields, REMARK)):
            self._write(column, header, "header")

    def add_record(
        self, case: int, file: str, identifier: str, values: Sequence[Value], choices: int
    ) -> None:
        self._begin_row(case, file, identifier, "record")
        for column in range(len(COLUMNS), len(self._widths)):
            self._write(column, "", "record")
        for column, value in enumerate(values, len(COLUMNS)):
            self._write(column, _shown(value.text), "record")
        self._write(_VERDICT, "", "verdict")
        self._write(len(self._widths) - 1, "", "remark")
        self._verdict_rows[choices].append(self._row)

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
            text = _shown(value.text)
            if value.code == of_record.code:
                self._write(column, text, "plain")
            elif value.code and of_record.code:
                self._write(column, text, "different", _changes(_shown(of_record.text), text))
            else:
                self._write(column, text, "missing")
        if opinion:
            self._write(len(COLUMNS) + len(values), opinion, "plain")

    def close(self) -> bytes:
        self._offer_choices()
        self._fit_cells()
        self._sheet.freeze_panes(_HEADER_ROW + 1, 0)
        # Else Excel offers to convert them.
        self._sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self._sheet.repeat_rows(_HEADER_ROW)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        # Against slips of the hand only: there is no password.
        self._sheet.protect(options={"format_columns": True, "format_rows": True})
        self._book.close()
        return self._file.getvalue()

    def _fit_cells(self) -> None:
        """Not every program fits a row to its wrapped text."""
        self._widths[_VERDICT], self._widths[-1] = len(NONE), _REMARK_WIDTH
        lists = {column for (_, column), lines in self._lines.items() if len(lines) > 1}
        widths = [
            min(_LETTER * width + 2, _WIDEST_LIST if column in lists else _WIDEST)
            for column, width in enumerate(self._widths)
        ]
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, width, None, {"hidden": column == _STAMP})
        heights: dict[int, int] = defaultdict(int)
        for (row, column), lines in self._lines.items():
            needed = sum(max(ceil(_LETTER * length / widths[column]), 1) for length in lines)
            heights[row] = max(heights[row], needed)
        for row, count in heights.items():
            self._sheet.set_row(row, min(count, _MOST_LINES) * _LINE_POINTS)

    def _offer_choices(self) -> None:
        for choices, rows in self._verdict_rows.items():
            offer = {"validate": "list", "source": [*map(str, range(1, choices + 1)), NONE, UNSURE]}
            for at in range(0, len(rows), _CELLS_IN_A_VALIDATION):
                cells = (xl_rowcol_to_cell(row, _VERDICT) for row in rows[at : at + _CELLS_IN_A_VALIDATION])
                self._sheet.data_validation(
                    rows[at], _VERDICT, rows[at], _VERDICT, offer | {"multi_range": " ".join(cells)}
                )

    def _begin_row(self, case: int, label: str, identifier: str, style: str) -> None:
        self._row += 1
        for column, text in enumerate((str(case), "", label, identifier, str(self._stamp))):
            self._write(column, text, style)

    def _write(self, column: int, text: str, style: str, runs: Sequence[tuple[str, bool]] = ()) -> None:
        lines = list(map(len, text.split("\n")))
        self._widths[column] = max(self._widths[column], *lines)
        if len(lines) > 1 or _LETTER * lines[0] > _WIDEST:
            self._lines[self._row, column] = lines
        if len(runs) < 2 and text.startswith("<r>"):  # which XlsxWriter would take for its own markup
            runs = [(text[0], False), (text[1:], False)]
        if len(runs) > 1:
            parts = [
                part
                for run, changed in runs
                for part in (self._styles["changed" if changed else "plain"], run)
            ]
            self._sheet.write_rich_string(self._row, column, *parts, self._styles[style])
        elif text:
            self._sheet.write_string(self._row, column, text, self._styles[style])
        else:
            self._sheet.write_blank(self._row, column, None, self._styles[style])


def _shown(text: str) -> str:
    """As much of it as a row can show, with a mark where it was cut."""
    lines = text.split("\n")[: _MOST_LINES - 1]
    shown = "\n".join(lines)[: _LONGEST_LINE if len(lines) == 1 else _LONGEST_LIST]
    return text if shown == text else f"{shown}… [cut: {len(text):,} characters in all]"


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
