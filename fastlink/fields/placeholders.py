"""Values that stand for "not known", alone or across several fields, found by how they behave.

A true value, however common, is still there in the same person's other record. A placeholder is not, or it
brings its like in fields that have nothing to do with each other, or no real value could be so heaped.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.columns import Column, numbers_of, row_digests
from fastlink.fields.placeholder_words import NEWBORN, UNKNOWN, stand_ins, suspect_words, without_words
from fastlink.fields.recurrence import FLEETING, SurePairs
from fastlink.job.threads import parallel_map
from fastlink_kernels.jit import Array

Codes = dict[int, int]  # a placeholder, as the code that it has in each of its columns

_FEWEST_RECORDS = 10
_MOST_RECORDS = 40_000  # that are searched for values that go together
_MOST_COLUMNS = 24  # that are searched for values that go together
_COMMONEST = 63  # values of each, in that search
_MOSTLY = 0.8
_HEAPED = 5  # times the records that would be expected
_MOST_HEAPS = 4  # two fields with more are simply related
_FEWEST_DUMMIES = 100  # in each of two files; so many of one person could not be linked anyway
_RAREST = 0.001  # of the records; fewer do no harm, and a few people are really called so


def find_placeholders(columns: Sequence[Column], files: int) -> list[Codes]:
    """Those of several columns come first, since they hold values that are placeholders alone."""
    codes = np.array([np.concatenate(column.codes[:files]) for column in columns])
    first_of_b = len(columns[0].codes[0]) if files > 1 else 0
    together = _dummy_records(columns, codes, first_of_b)
    for dummy in together:
        codes[:, _holders(dummy, codes)] = 0
    sure = SurePairs(columns, codes, first_of_b)

    def of_field(field: int) -> Array:
        counts = np.bincount(codes[field], minlength=len(columns[field].values))
        suspects = [*_words(columns[field], counts), *_heaps(columns[field], counts)]
        heaps = [code for code in suspects if sure.recurrence({field: code}).get(field, 0) < _MOSTLY]
        found = [*heaps, *sure.fleeting(field, counts), *_dummy_numbers(columns[field], counts, files)]
        return np.unique(found)

    alone = [
        {field: int(code)}
        for field, heaped in enumerate(parallel_map(of_field, range(len(columns))))
        for code in heaped
    ]
    alone = [found for found in alone if not _one_record(codes[:, _holders(found, codes)])]
    for found in alone:
        grown, [field] = _with_companions(found, codes), found
        if columns[field].values[found[field]].as_py() in NEWBORN:
            continue
        # One careless enumerator's area is no placeholder: it recurs where they do not.
        recurs = sure.recurrence(grown) if len(grown) > 1 else {}
        grown = {
            companion: code
            for companion, code in grown.items()
            if not recurs or recurs[companion] < recurs[field] + FLEETING
        }
        if len(grown) > 1:
            together.append(grown)
    for found in (*together, *alone):
        codes[np.ix_(np.array([*found]), _holders(found, codes))] = 0
    for heap in _heaps_across(columns, codes[:, :: codes.shape[1] // _MOST_RECORDS + 1]):
        if len(_holders(heap, codes)) < max(_FEWEST_RECORDS, _RAREST * codes.shape[1]):
            continue
        whole = _with_companions(heap, codes)
        if _is_placeholder(whole, columns, codes, sure):
            together.append(whole)
            codes[np.ix_(np.array([*whole]), _holders(whole, codes))] = 0
    return [
        dict(items)
        for items in dict.fromkeys(tuple(sorted(placeholder.items())) for placeholder in (*together, *alone))
    ]


def named_placeholders(columns: Sequence[Column], files: int) -> list[dict[str, str]]:
    """As a job file has them. A word of a whole name is found by the list, or by another placeholder."""
    found, codes = (
        find_placeholders(columns, files),
        np.array([np.concatenate(column.codes) for column in columns]),
    )
    words = []
    for field, column in ((k, column) for k, column in enumerate(columns) if column.kind_name == "words"):
        whole = [placeholder[field] for placeholder in found if list(placeholder) == [field]]
        others = [_holders(placeholder, codes) for placeholder in found if field not in placeholder]
        for word, bearers in suspect_words(column, whole, others, _RAREST).items():
            words.append({column.field.name: f"*{word}*"})
            marked = np.vstack([codes, bearers])
            companions = _with_companions({len(codes): 1}, marked)
            companions = {k: code for k, code in companions.items() if k not in (field, len(codes))}
            if (
                companions
                and companions not in found
                and bearers[_holders(companions, codes)].mean() > _MOSTLY
            ):
                found.append(companions)
    named = [
        {columns[k].field.name: columns[k].values[code].as_py() for k, code in of_one.items()}
        for of_one in found
    ]
    listed = [
        {column.field.name: text} for column in columns if column.kind.is_name for text in stand_ins(column)
    ]
    return [*named, *(value for value in listed if value not in named), *words]


def without_placeholders(
    columns: Sequence[Column], placeholders: Sequence[Mapping[int, Sequence[str]]]
) -> tuple[list[Column], Array]:
    """The columns with gaps in their place, and [placeholder, side]: how many records had it.

    A placeholder gives each of its columns the spellings that it may have there, as typed first. One that is
    typed `*word*` is that word, wherever it stands in a value.
    """
    blanked, counts = list(columns), np.zeros((len(placeholders), 2), np.int64)
    for number, placeholder in enumerate(placeholders):
        [(field, (typed, *spellings)), *others] = placeholder.items()
        if not others and re.fullmatch(r"\*.*\w.*\*", typed):
            blanked[field], counts[number] = without_words(blanked[field], spellings)
            continue
        holders = _holders_by_side(blanked, placeholder)
        counts[number] = list(map(np.count_nonzero, holders))
        for field in placeholder:
            a, b = (
                codes * ~is_holder for codes, is_holder in zip(blanked[field].codes, holders, strict=True)
            )
            shared = blanked[field].codes[0] is blanked[field].codes[1]
            blanked[field] = replace(blanked[field], codes=(a, a if shared else b))
    return list(map(_with_counts, columns, blanked)), counts


def _holders_by_side(columns: Sequence[Column], placeholder: Mapping[int, Sequence[str]]) -> list[Array]:
    """For A and for B, a mask of the records that have one of its spellings in each of its columns."""
    listed = {
        field: np.asarray(pc.is_in(columns[field].values, pa.array(spellings, columns[field].values.type)))
        for field, spellings in placeholder.items()
    }
    return [
        np.all([is_listed[columns[k].codes[side]] for k, is_listed in listed.items()], axis=0)
        for side in (0, 1)
    ]


def _with_counts(read: Column, blanked: Column) -> Column:
    """A record counts once, however many placeholders its value held."""
    gaps = tuple(len(codes) - int(np.count_nonzero(codes)) for codes in read.codes)
    unchanged = read.codes
    if blanked.values is not read.values:  # words were taken out, and the values have new codes
        recoded = np.asarray(pc.index_in(read.values, blanked.values).fill_null(-1))
        unchanged = recoded[read.codes[0]], recoded[read.codes[1]]
    changed = (int(np.count_nonzero(old != new)) for old, new in zip(unchanged, blanked.codes, strict=True))
    return replace(blanked, gaps=gaps, placeholders=tuple(changed))


def _holders(placeholder: Codes, codes: Array) -> Array:
    return np.flatnonzero(np.all([codes[field] == code for field, code in placeholder.items()], axis=0))


def _dummy_records(columns: Sequence[Column], codes: Array, first_of_b: int) -> list[Codes]:
    """Whole records that both files have in heaps, though their values seldom come together by chance."""
    if not first_of_b:
        return []
    a, b = row_digests(columns, 0), row_digests(columns, 1)
    digests = np.append(a, b)
    dummies = []
    for digest in np.intersect1d(_heaped(a), _heaped(b))[:_COMMONEST]:
        record, others = codes[:, np.argmax(digests == digest)], codes[:, digests != digest]
        filled = np.flatnonzero(record)
        by_chance = (
            others.shape[1] * np.prod(np.equal(others[filled].T, record[filled]).mean(axis=0))
            if others.size
            else np.inf
        )
        if len(filled) > 1 and by_chance < 1:
            dummies.append({int(field): int(record[field]) for field in filled})
    return dummies


def _heaped(digests: Array) -> Array:
    ordered = np.sort(digests)
    return ordered[_FEWEST_DUMMIES:][ordered[_FEWEST_DUMMIES:] == ordered[:-_FEWEST_DUMMIES]]


def _one_record(codes: Array) -> bool:
    """Whether these records are mostly copies of one."""
    return bool(np.unique(codes, axis=1, return_counts=True)[1].max() > max(_MOSTLY * codes.shape[1], 3))


def _words(column: Column, counts: Array) -> Array:
    listed = np.asarray(pc.is_in(column.values, pa.array(UNKNOWN + NEWBORN, column.values.type)))
    return np.flatnonzero(listed & (counts > max(2, _RAREST * counts[1:].sum())))


def _dummy_numbers(column: Column, counts: Array, files: int) -> Array:
    """Where a number is one person's: those that many have, and those of one repeated digit that several do.

    Such a value recurs like a true one, since somebody who has no number has none in any file.
    """
    held = counts[1:][counts[1:] > 0]
    if not column.kind.is_code or len(held) < 2 * _FEWEST_RECORDS or np.quantile(held, 0.9) > files + 1:
        return np.zeros(0, np.int64)
    repeated = "|".join(f"{digit}{{5,}}" for digit in range(10))
    is_plain = np.asarray(pc.match_substring_regex(column.values, f"^({repeated}|0?123456789?0?)$"))
    return 1 + np.flatnonzero((counts > np.where(is_plain, files, _HEAPED * (files + 1)))[1:])


def _heaps(column: Column, counts: Array) -> Array:
    """A heap where values are seldom shared, and a heap far beyond all other numbers."""
    counts, found = np.append(0, counts[1:]), np.zeros(len(counts), np.bool_)
    heaped, ordered = counts >= _FEWEST_RECORDS, np.sort(counts)[::-1]
    if column.kind.is_seldom_shared and np.count_nonzero(counts) > 20 * _MOST_HEAPS:
        usual = ordered[_MOST_HEAPS]
        found |= (
            heaped & (counts > _HEAPED * usual) & (column.kind_name == "date" or usual < 3 * _FEWEST_RECORDS)
        )
    if column.form == "number" and column.kind_name == "number":
        numbers = numbers_of(column).to_numpy(zero_copy_only=False)
        known = np.flatnonzero(np.isfinite(numbers) & (counts > 0))
        known = known[np.argsort(numbers[known])]
        ends = [(known[0], known[1:]), (known[-1], known[:-1])] if len(known) > _FEWEST_RECORDS else []
        for end, rest in ends:
            # Strays do not bridge the gap.
            low, high = np.quantile(
                numbers[rest], [0.002, 0.998], weights=counts[rest], method="inverted_cdf"
            )
            beyond = max(low - numbers[end], numbers[end] - high) > max((high - low) / 5, 2)
            found[end] |= heaped[end] and beyond
    return np.flatnonzero(found)


def _with_companions(placeholder: Codes, codes: Array) -> Codes:
    """With the values that most of its holders have in other fields, and few others do."""
    holders, grown = _holders(placeholder, codes), dict(placeholder)
    for field, of_field in enumerate(codes if len(holders) >= _FEWEST_RECORDS else ()):
        code = int(np.bincount(of_field[holders]).argmax())
        among = np.count_nonzero(of_field[holders] == code)
        if (
            code
            and among > _MOSTLY * len(holders)
            and np.count_nonzero(of_field == code) - among < (len(of_field) - len(holders)) / 4
        ):
            grown[field] = code
    return grown if len(grown) < len(codes) else placeholder


def _heaps_across(columns: Sequence[Column], codes: Array) -> Iterator[Codes]:
    """Two values that are together far more often than their fields' other values are, the largest first."""
    fields = np.argsort([-len(column.values) for column in columns], kind="stable")[:_MOST_COLUMNS]
    commonest, ranks, heaps = {}, {}, []
    for field in fields:
        counts = np.bincount(codes[field], minlength=1)
        commonest[field] = 1 + np.argsort(-counts[1:], kind="stable")[:_COMMONEST]
        rank = np.full(len(counts), _COMMONEST, np.intp)
        rank[commonest[field]], rank[0] = np.arange(len(commonest[field])), _COMMONEST + 1
        ranks[field] = rank[codes[field]]
    size = _COMMONEST + 2
    for one, other in combinations(fields, 2):
        cells = np.bincount(ranks[one] * size + ranks[other], minlength=size * size)
        table = cells.reshape(size, size)[:-1, :-1]  # without the gaps
        rows, across = table.sum(axis=1, keepdims=True) - table, table.sum(axis=0) - table
        due = (rows + 1.0) * (across + 1) / (table.sum() - rows - across - table + 1)
        outstanding = (table > _HEAPED * (due + np.sqrt(due))) & (np.maximum(rows, across) < table.sum() / 4)
        found = np.argwhere((outstanding & (table >= _FEWEST_RECORDS))[:-1, :-1])
        if np.count_nonzero((outstanding & (table >= _FEWEST_RECORDS / 2))[:-1, :-1]) <= _MOST_HEAPS:
            heaps += [
                (table[i, j], {int(one): int(commonest[one][i]), int(other): int(commonest[other][j])})
                for i, j in found
            ]
    return (heap for _, heap in sorted(heaps, key=lambda item: -item[0]))


def _is_placeholder(heap: Codes, columns: Sequence[Column], codes: Array, sure: SurePairs) -> bool:
    """Its holders must be different people, and not the records of one."""
    rest = np.delete(codes[:, _holders(heap, codes)], list(heap), axis=0)
    if not any(
        len(np.unique(codes_there[codes_there > 0])) > min(len(codes_there), 40) / 2 for codes_there in rest
    ):
        return False
    if recurs := sure.recurrence(heap):
        return max(recurs.values()) < FLEETING
    gaps = np.delete((codes == 0).mean(axis=1), list(heap))
    lacking = ((rest == 0).mean(axis=1) > _MOSTLY) & (gaps < 1 - _MOSTLY)
    return bool(lacking.any()) or (
        all(columns[field].kind_name == "number" for field in heap)
        and any(_stands_out(codes[field], code) for field, code in heap.items())
    )


def _stands_out(codes: Array, code: int) -> bool:
    """Whether this value is the commonest, and the others are about even, as days and months are."""
    counts = np.bincount(codes[codes > 0])
    others = np.delete(counts, code)
    usual = np.median(others[others > 0]) if others.any() else 0
    return bool(counts[code] > others.max() and others.max() < 1.2 * usual + 4 * np.sqrt(usual))
