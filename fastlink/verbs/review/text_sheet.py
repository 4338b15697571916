"""A worksheet of text cells, in which `007` keeps its zeros and `=1+1` is no formula."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil

import xlsxwriter
from xlsxwriter.utility import xl_rowcol_to_cell

_WIDEST, _WIDEST_LIST = 80, 200  # a row holds few lines, so those of a list should not wrap
_LONGEST_LINE, _LONGEST_LIST = 1200, 3500  # characters
_MOST_LINES, _LINE_POINTS = 27, 15  # Excel's rows have 409 points at most
_LETTER = 1.2  # the width of one, in that of a digit
_CELLS_IN_A_VALIDATION = 400  # they share, since Excel opens no sheet with over 65,534 validations
_TEXT = {"num_format": "@", "align": "left", "valign": "top", "text_wrap": True}
_STYLES = {
    "header": _TEXT | {"bold": True, "font_color": "#FFFFFF", "bg_color": "#1F3A5F"},
    "record": _TEXT | {"bold": True, "top": 1, "bg_color": "#E4ECF5"},
    "verdict": _TEXT | {"bold": True, "border": 1, "bg_color": "#FFF799", "locked": False},
    "remark": _TEXT | {"border": 1, "bg_color": "#FFFDE7", "locked": False},
    "plain": _TEXT,
    "first": _TEXT | {"top": 1},  # of a household
    "different": _TEXT | {"bg_color": "#FDE3D0"},
    "missing": _TEXT | {"bg_color": "#E8E8E8"},
    "changed": {"bold": True, "underline": 1, "font_color": "#A61C00"},
}


class TextSheet:
    """It is written row by row, under its instructions and its headers."""

    def __init__(self, name: str, instructions: Sequence[str], headers: Sequence[str]) -> None:
        self._file = io.BytesIO()
        # In memory, since temporary files would leave record values elsewhere on the disk.
        self._book = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self._sheet = self._book.add_worksheet(name)
        self._styles = {name: self._book.add_format(style) for name, style in _STYLES.items()}
        self._header_row = self._row = len(instructions)
        self._widths = [0] * len(headers)
        self._offers: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)  # each with its rows
        self._lines: dict[tuple[int, int], list[int]] = {}  # their lengths, in cells that may need several
        for row, line in enumerate(instructions):
            self._sheet.write_string(row, 0, line)
        for column, header in enumerate(headers):
            self.write(column, header, "header")

    def next_row(self) -> None:
        self._row += 1

    def write(self, column: int, text: str, style: str, runs: Sequence[tuple[str, bool]] = ()) -> None:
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

    def offer(self, column: int, choices: Sequence[str]) -> None:
        """A yellow cell, with a list to choose from."""
        self.write(column, "", "verdict")
        self._widths[column] = max(self._widths[column], *map(len, choices))
        self._offers[column, tuple(choices)].append(self._row)

    def close(self, widths: Mapping[int, int]) -> bytes:
        """The workbook. `widths` are those of some columns, in characters; one of 0 is hidden."""
        self._offer_choices()
        self._fit_cells([widths.get(column, width) for column, width in enumerate(self._widths)])
        self._sheet.freeze_panes(self._header_row + 1, 0)
        # Else Excel offers to convert them.
        self._sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self._sheet.repeat_rows(self._header_row)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        # Against slips of the hand only: there is no password.
        self._sheet.protect(options={"format_columns": True, "format_rows": True})
        self._book.close()
        return self._file.getvalue()

    def _fit_cells(self, characters: Sequence[int]) -> None:
        """Not every program fits a row to its wrapped text."""
        lists = {column for (_, column), lines in self._lines.items() if len(lines) > 1}
        widths = [
            min(_LETTER * width + 2, _WIDEST_LIST if column in lists else _WIDEST)
            for column, width in enumerate(characters)
        ]
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, width, None, {"hidden": not characters[column]})
        heights: dict[int, int] = defaultdict(int)
        for (row, column), lines in self._lines.items():
            needed = sum(max(ceil(_LETTER * length / widths[column]), 1) for length in lines)
            heights[row] = max(heights[row], needed)
        for row, count in heights.items():
            self._sheet.set_row(row, min(count, _MOST_LINES) * _LINE_POINTS)

    def _offer_choices(self) -> None:
        for (column, choices), rows in self._offers.items():
            offer = {"validate": "list", "source": list(choices)}
            for at in range(0, len(rows), _CELLS_IN_A_VALIDATION):
                cells = (xl_rowcol_to_cell(row, column) for row in rows[at : at + _CELLS_IN_A_VALIDATION])
                self._sheet.data_validation(
                    rows[at], column, rows[at], column, offer | {"multi_range": " ".join(cells)}
                )


def fitted_text(text: str) -> str:
    """As much of it as a row can show, with a mark where it was cut."""
    lines = text.split("\n")[: _MOST_LINES - 1]
    shown = "\n".join(lines)[: _LONGEST_LINE if len(lines) == 1 else _LONGEST_LIST]
    return text if shown == text else f"{shown}… [cut: {len(text):,} characters in all]"
