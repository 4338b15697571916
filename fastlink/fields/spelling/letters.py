"""Which letters and groups of letters stand for each other, or are dropped or doubled, in linked words.

A rule is tried if a group is changed too often for a slip. It is kept if the words that it brings together
say more than they lose by then sounding like others.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa

from fastlink.fields.spelling.respelling import END, respelt_words
from fastlink.fields.spelling.text_pairs import TextPairs
from fastlink.job.settings import LetterRule, Respelling
from fastlink_kernels.jit import Array

Rules = tuple[LetterRule, ...]

_COST_OF_SLIP = 2.0  # nats by which a mistyped word says less than a respelt one
_MOST_PAIRS = 1500  # distinct ones that differ, which are looked at
_LONGEST_GROUP = 3
_FEWEST_WORDS = 4  # distinct pairs of them, that show a change
_LEAST_RATE = 0.04  # of a group's occurrences
_BEYOND_SLIPS = 4  # times as often as a typical letter is left out
_MOST_ROUNDS, _MOST_TRIED = 6, 24
_LEAST_GAIN = 10.0  # nats for a rule
# The rules must bring together so many distinct pairs that are no single slips, and this share of all links.
_FEWEST_FAR, _LEAST_SHARE = 40, 0.03
_DOUBLES = ("", "")  # stands for the rules that make one of each doubled letter


def learn_rules(words: TextPairs, known: Rules = ()) -> Rules:
    """The known rules and those that these linked words show; only the known, if few words need any."""
    trial, rules = _Trial(words), known
    if not trial.are_enough(trial.is_far & (words.edits < 0.7 * words.lengths[1])):
        return rules
    for _ in range(_MOST_ROUNDS):
        options = [option for change in trial.common_changes(rules) for option in trial.ways_to_undo(change)]
        if (more := trial.with_best(rules, options)) == rules:
            break
        rules = trial.narrowed(more, len(known))
    return rules if trial.are_enough(trial.is_far & trial.brought_together(rules)[0]) else known


class _Trial:
    """Of rules on some linked words."""

    def __init__(self, words: TextPairs) -> None:
        self._words = words
        self.evidence = cache(self._evidence)  # the same rules come up again and again
        # One edit in a word of four letters passes for a slip without any rule.
        shorter, longer = words.lengths
        self.is_far = (words.edits > (longer > 3)) & (shorter > 1)

    def _respelt(self, rules: Rules) -> pa.Array:
        return respelt_words(self._words.texts, Respelling(rules=rules))

    def are_enough(self, pairs: Array) -> bool:
        links = self._words.links
        return bool(pairs.sum() >= _FEWEST_FAR and links[pairs].sum() >= _LEAST_SHARE * links.sum())

    def brought_together(self, rules: Rules) -> tuple[Array, Array]:
        """Which pairs now sound alike; and for each, the share of the words that sound as its second does."""
        sounds, links = self._respelt(rules).dictionary_encode().indices.to_numpy(), self._words.links
        a, b = sounds[self._words.a], sounds[self._words.b]
        return a == b, np.bincount(b, links)[b] / links.sum()

    def _evidence(self, rules: Rules) -> float:
        """The nats that the differing pairs get."""
        words, (together, shares) = self._words, self.brought_together(rules)
        as_slips = (-np.log(shares) - _COST_OF_SLIP).clip(0) * ~self.is_far
        nats = np.where(together, -np.log(shares), as_slips) * (words.a != words.b)
        return float(nats @ words.links)

    def with_best(self, rules: Rules, options: Sequence[Rules]) -> Rules:
        """The rules, with each option that gains enough. Those that gain most by themselves come first."""
        evidence = self.evidence(rules)
        for option in sorted(options, key=lambda option: -self.evidence(rules + option)):
            more = tuple(dict.fromkeys(rules + option))
            if (with_it := self.evidence(more)) > evidence + _LEAST_GAIN:
                rules, evidence = more, with_it
        return rules

    def narrowed(self, rules: Rules, fixed: int) -> Rules:
        """The rules, with any after the `fixed` ones dropped or kept to the ends of words, if that gains."""
        evidence = self.evidence(rules)
        for rule in (rule for rule in rules[fixed:] if not _is_double(rule)):
            place, (old, new) = rules.index(rule), rule
            narrower: list[Rules] = [()] if old.endswith(END) else [(), ((old + END, new + END),)]
            options = [(*rules[:place], *instead, *rules[place + 1 :]) for instead in narrower]
            if self.evidence(best := max(options, key=self.evidence)) >= evidence:
                rules, evidence = best, self.evidence(best)
        return rules

    def common_changes(self, rules: Rules) -> list[LetterRule]:
        """The changes that the rules leave and that are no slips, the commonest first."""
        words = self._words.rewritten(self._respelt(rules))
        differing = np.flatnonzero((words.a != words.b) & (words.lengths[0] > 1))
        texts, step = [text + END for text in words.texts.to_pylist()], len(differing) // _MOST_PAIRS + 1
        seen, links = Counter[LetterRule](), Counter[LetterRule]()
        for pair in differing[::step].tolist():
            for change in _changes(texts[words.a[pair]], texts[words.b[pair]]):
                seen[change] += 1
                links[change] += step * words.links[pair]

        @cache
        def occurrences(group: str) -> float:
            has_it = np.array([group in text for text in texts])
            return float(words.links[has_it[words.a] | has_it[words.b]].sum())

        slips = np.median([seen[letter, ""] for letter in set("".join(texts)) - {END}] or [0])
        fewest = max(_FEWEST_WORDS, _BEYOND_SLIPS * slips)
        common = sorted((change for change in seen if seen[change] >= fewest), key=lambda c: (-seen[c], c))
        usual = (
            change
            for change in common
            if links[change] >= _LEAST_RATE * min(map(occurrences, change)) or change == _DOUBLES
        )
        return list(islice(usual, _MOST_TRIED))

    def ways_to_undo(self, change: LetterRule) -> list[Rules]:
        """A longer group gives way to a shorter. Of two as long, either may, or both are left out."""
        if change == _DOUBLES:
            letters = sorted(set("".join(self._words.texts.to_pylist())))
            return [tuple((letter * 2, letter) for letter in letters if letter.isalpha())]
        one, other = change
        if len(one) > len(other):
            return [(change,)]
        end = END if one.endswith(END) else ""
        return [(change,), ((other, one),), ((one, end), (other, end))]


def _is_double(rule: LetterRule) -> bool:
    return rule[0] == 2 * rule[1]


@lru_cache(4 * _MOST_PAIRS)
def _changes(one: str, other: str) -> frozenset[LetterRule]:
    """The groups in which two words differ, the longer first."""
    return frozenset(_differences(one, other))


def _differences(one: str, other: str) -> Iterator[LetterRule]:
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    if matcher.ratio() < 0.5:  # they are different names
        return
    for tag, start, stop, other_start, other_stop in matcher.get_opcodes():
        ends = ((one, start, stop), (other, other_start, other_stop))
        (word, first, last), (shorter, begin, end) = sorted(
            ends, key=lambda at: (at[1] - at[2], at[0][at[1] : at[2]])
        )
        group, instead = word[first:last], shorter[begin:end]
        if tag == "equal" or len(group) > _LONGEST_GROUP or not group.isalpha():
            continue
        if not instead and group in (word[first - 1 : first], word[last]):
            yield _DOUBLES
            continue
        yield group, instead
        if word[last] == END:
            yield group + END, instead + END
        elif first:  # as the h of kh
            yield word[first - 1] + group, word[first - 1] + instead
