"""What the records that are surely one person's show of how these files spell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.pairs import Pairs, grid_cells
from fastlink.fields.spelling.letters import learn_rules
from fastlink.fields.spelling.respelling import (
    are_in_two_scripts,
    in_latin,
    respelt_values,
    respelt_words,
    scripts_of,
)
from fastlink.fields.spelling.short_forms import FEWEST_OF_NAMES, FEWEST_OF_OTHERS, learn_short_forms
from fastlink.fields.spelling.text_pairs import TextPairs
from fastlink.fields.spelling.witnesses import find_witnesses
from fastlink.fields.words import split_words
from fastlink.job.settings import LetterRule, Respelling

_MOST_LINKS = 20_000


@dataclass(frozen=True)
class Learned:
    respellings: dict[str, Respelling]  # by field
    short_forms: list[tuple[str, str]]


def learn_spelling(columns: Sequence[Column], files: int) -> Learned:
    """The respelling of each text field that needs one, and the values that stand for each other in any."""
    is_spelt = [column.form == "text" and not column.field.distance for column in columns]
    to_latin = [
        spelt and are_in_two_scripts(column.values, column.counts.sum(axis=0))
        for column, spelt in zip(columns, is_spelt, strict=True)
    ]
    witnesses, learned = find_witnesses(columns, to_latin, files), Learned({}, [])
    for field, column in enumerate(columns):
        if not is_spelt[field]:
            continue
        links = witnesses[field][:: len(witnesses[field]) // _MOST_LINKS + 1]
        values = TextPairs.of(column.values, Pairs(column.codes[0][links.a], column.codes[1][links.b]))
        rules = _rules(values.words_in_one_place(), to_latin[field]) if column.kind.is_name else ()
        respelling = Respelling(to_latin[field], rules)
        if respelling != Respelling():
            learned.respellings[column.field.name] = respelling
        learned.short_forms.extend(_short_forms(column, values, respelling))
    return learned


def _rules(words: TextPairs, to_latin: bool) -> tuple[LetterRule, ...]:
    """Words that changed their script teach by themselves, or a few of them would be lost among the rest."""
    if not to_latin:
        return learn_rules(words)
    scripts, latin = scripts_of(words.texts), in_latin(words.texts)
    across = words.where(scripts[words.a] != scripts[words.b])
    in_latin_alone = words.where((scripts[words.a] == 0) & (scripts[words.b] == 0))
    return learn_rules(in_latin_alone.rewritten(latin), known=learn_rules(across.rewritten(latin)))


def _short_forms(column: Column, values: TextPairs, respelling: Respelling) -> Iterator[tuple[str, str]]:
    """Those that neither the respelling nor their own letters show to be one."""
    linked = _words_left_over(values, respelling) if column.kind.by_words else values
    forms = learn_short_forms(linked, FEWEST_OF_NAMES if column.kind.is_name else FEWEST_OF_OTHERS)
    a, b = forms.texts.take(forms.a), forms.texts.take(forms.b)
    is_new = pc.not_equal(respelt_values(a, respelling, ""), respelt_values(b, respelling, ""))
    for one, other in zip(a.filter(is_new).to_pylist(), b.filter(is_new).to_pylist(), strict=True):
        shorter, longer = sorted((one, other), key=len)
        is_part = longer.startswith(shorter) or set(shorter.split()) <= set(longer.split())
        if not (is_part and column.kind.is_name and not column.kind.by_words):
            yield one, other


def _words_left_over(names: TextPairs, respelling: Respelling) -> TextPairs:
    """Each word that both names have, with itself; and two that differ, where the names have no others."""
    texts, codes, starts = split_words(names.texts)
    sounds = vocabulary(respelt_words(texts, respelling))[1].astype(np.int64)
    sides = []
    for of_pairs in (names.a, names.b):
        pair, _, place = grid_cells(np.ones(len(of_pairs), np.int64), np.diff(starts)[of_pairs])
        word = codes[starts[of_pairs[pair]] + place]
        sides.append((pair, word, pair << 32 | sounds[word]))
    kept, left_over = [], []
    for (pair, word, keys), (_, _, other_keys) in zip(sides, sides[::-1], strict=True):
        is_kept = np.isin(keys, other_keys)
        kept.append((word[is_kept], names.links[pair[is_kept]] / 2))
        is_alone = np.bincount(pair, ~is_kept, len(names.a)) == 1
        left_over.append(np.bincount(pair, (word + 1) * ~is_kept, len(names.a)).astype(np.int64) * is_alone)
    changed = (left_over[0] > 0) & (left_over[1] > 0)
    a, b = (np.concatenate([kept[0][0], kept[1][0], words[changed] - 1]) for words in left_over)
    return TextPairs.of(texts, Pairs(a, b), np.concatenate([kept[0][1], kept[1][1], names.links[changed]]))
