"""Words rewritten so that the spellings of one name fall together."""

import re
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from fastlink.job.settings import Respelling
from fastlink.read.cells import TEXT
from fastlink_kernels.jit import Array

END = "$"  # of a word, in a rule

_PASSES = 2  # over the rules, since one may bring together the letters that an earlier one looks for
_FOREIGN = r"[^\p{Latin}\PL]"  # a letter of any other script
_ONE_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK"}  # one Japanese name may mix the three
_FEWEST_RECORDS = 3  # in each of two scripts


def outline(to_latin: bool) -> Respelling:
    """What few spellings change of a word: its consonants, once each. It serves until rules are learned."""
    doubles = ((2 * letter, letter) for letter in "bcdfgjklmnpqrstvxz")
    return Respelling(to_latin, (*((vowel, "") for vowel in "aeiouyhw"), *doubles))


def are_in_two_scripts(values: pa.Array, counts: Array | int = 1) -> bool:
    """`counts` says how many records have each value."""
    if not pc.string_is_ascii(values).false_count:
        return False
    lettered = np.asarray(pc.match_substring_regex(values, r"\pL"))
    by_script = np.bincount(scripts_of(values), counts * lettered)
    return bool(np.count_nonzero(by_script >= _FEWEST_RECORDS) > 1)


def scripts_of(texts: pa.Array) -> Array:
    """A number for the script of each one's first letter that is not Latin; 0 if it has none."""
    if not pc.string_is_ascii(texts).false_count:  # Unicode's classes are slow to compile
        return np.zeros(len(texts), np.uint8)
    letters = pc.extract_regex(texts, f"(?P<letter>{_FOREIGN})").field(0).fill_null("").dictionary_encode()
    numbers = np.array([_script(letter) for letter in letters.dictionary.to_pylist()], np.uint8)
    return numbers[letters.indices.to_numpy()]


@cache
def _script(letter: str) -> int:
    """Unicode's names of letters start with their script's."""
    name = unicodedata.name(letter, "OTHER").split()[0] if letter else "MODIFIER"
    if name == "MODIFIER":  # the apostrophes of romanised names are of no script
        return 0
    return 1 + sum(_ONE_SCRIPT.get(name, name).encode()) % 255


def in_latin(words: pa.Array) -> pa.Array:
    """In the letters a to z, as far as they have any sound."""
    latin = [
        word if word.isascii() else re.sub("[^a-z0-9]", "", anyascii(word).lower())
        for word in words.to_pylist()
    ]
    return pa.array(latin, TEXT)


def respelt_words(words: pa.Array, respelling: Respelling) -> pa.Array:
    """Each word after all the rules. An initial stays, and every word keeps its first letter at least."""
    words = in_latin(words) if respelling.to_latin else words
    lines = "\n".join([*words.to_pylist(), ""])  # a replacement in one text is far quicker than in each word
    for _ in range(_PASSES):
        for old, new in respelling.rules:
            lines = lines.replace(old.replace(END, "\n"), new.replace(END, "\n"))
    rewritten = pa.array(lines.split("\n")[:-1], TEXT)
    stays = pc.or_(pc.equal(rewritten, ""), pc.less(pc.utf8_length(words), 2))
    return pc.if_else(stays, pc.utf8_slice_codeunits(words, 0, 1), rewritten)


def respelt_values(values: pa.Array, respelling: Respelling, between: str) -> pa.Array:
    """Each value with its words respelt, and this text `between` them."""
    lists = pc.split_pattern(values, " ")
    words = lists.flatten().dictionary_encode()
    respelt = respelt_words(words.dictionary, respelling).take(words.indices)
    joined = pc.binary_join(type(lists).from_arrays(lists.offsets, respelt), pa.scalar(between, TEXT))
    return pc.utf8_trim(joined, " ")
