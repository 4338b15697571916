"""Names that the two files spell by different habits, or in different letters."""

import json
import random
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import fastlink
from fastlink.errors import OptionError
from fastlink.fields.pairs import Pairs
from fastlink.fields.spelling.letters import learn_rules
from fastlink.fields.spelling.short_forms import learn_short_forms
from fastlink.fields.spelling.text_pairs import TextPairs
from tests.kernels.graded import meanings
from tests.model.troubled import files, link, pairs, table

CYRILLIC = dict(zip("abcdefghijklmnopqrstuvwxyz", [*"абкдефгхижклмнопкрстувв", "кс", "ы", "з"], strict=True))


def in_cyrillic(name):
    return "".join(CYRILLIC.get(letter, letter) for letter in name.lower())


def by_ear(name):
    """Vowels are anyone's guess, and double letters are single."""
    draw = random.Random(name)
    return re.sub(r"(\w)\1", r"\1", re.sub("[aeiou]", lambda _: draw.choice("aeiou"), name.lower()))


def respelt(rows, how, share=1):
    draw = random.Random(0)
    return [
        row | {part: row[part] and how(row[part]) for part in ("name", "surname")}
        if draw.random() < share
        else row
        for row in rows
    ]


def shaped(rows, shape):
    """With a year of birth alone, so that the names must do the work."""
    names = {
        "parts": lambda row: {"name": row["name"], "surname": row["surname"]},
        "whole": lambda row: {"full": f"{row['name'] or ''} {row['surname'] or ''}"},
    }[shape]
    return [
        {"id": row["id"], **names(row), "sex": row["sex"], "year": row["born"] and row["born"][:4]}
        for row in rows
    ]


def f_measure(run, truth):
    return 2 * len(pairs(run) & truth) / (len(run.links) + len(truth))


@pytest.mark.parametrize(
    ("how", "shape"), [(by_ear, "whole"), (in_cyrillic, "parts"), (in_cyrillic, "whole")]
)
def test_another_spelling_is_learned(how, shape):
    a, b, truth = files()
    a, b = shaped(a, shape), shaped(respelt(b, how), shape)
    run, unlearned = link(a, b), link(a, b, spelling={})
    assert f_measure(run, truth) > max(0.975, f_measure(unlearned, truth))
    assert pairs(link(a, b, **{key: run.job.get(key) for key in ("on", "spelling", "short_forms")})) == pairs(
        run
    )


def test_a_few_records_in_another_script_are_found():
    a, b, truth = files()
    changed = respelt(b, in_cyrillic, share=0.05)
    foreign = {row["id"] for row, before in zip(changed, b, strict=True) if row != before}
    found = pairs(link(shaped(a, "parts"), shaped(changed, "parts")))
    assert np.mean([pair in found for pair in truth if pair[1] in foreign]) > 0.85


def test_columns_in_another_script_are_paired_under_any_headers():
    a, b, truth = files()
    headers = {"name": "имя", "surname": "фамилия", "born": "родился", "id": "id"}
    b = [{headers[key]: row[key] for key in headers} for row in respelt(b, in_cyrillic)]
    run = link(a, b)
    assert {"name=имя:name", "surname=фамилия:name"} <= set(run.job["on"]) and f_measure(run, truth) > 0.99


def test_a_whole_name_in_another_script_finds_its_parts():
    a, b, truth = files()
    run = link(shaped(a, "parts"), shaped(respelt(b, in_cyrillic), "whole"))
    assert "name+surname=full:words" in run.job["on"] and f_measure(run, truth) > 0.955


def test_a_blocked_job_finds_respelt_names():
    a, b, truth = files()
    run = link(shaped(a, "parts"), shaped(respelt(b, in_cyrillic), "parts"), max_pairs=100_000)
    assert f_measure(run, truth) > 0.94


def test_files_that_are_spelt_alike_learn_no_rules():
    a, b, _ = files(noise=3)
    assert fastlink.plan(table(a), table(b))["spelling"] == {}


@pytest.mark.parametrize("kind", ["name", "words"])
def test_chinese_names_that_sound_alike_differ_though_each_meets_its_sound(kind):
    a = pa.table({"id": ["1", "2"], "f": ["张伟", "Li Na"], "n": ["1", "2"]})
    b = pa.table({"id": ["same sound", "latin"], "f": ["章维", "Zhangwei"], "n": ["1", "2"]})
    run = fastlink.link(a, b, on=[f"f:{kind}", "n"], spelling={"f": {"to_latin": True}})
    agreement = {
        other: fastlink.explain(run, "1", other)["fields"][0]["agreement"] for other in b["id"].to_pylist()
    }
    assert agreement["same sound"] == "different" and "respelt" in agreement["latin"]


def test_what_is_learned_is_shown_by_plan_and_explain_and_not_kept_in_the_model(command, tmp_path):
    a, b, truth = files()
    a, b = table(shaped(a, "whole")), table(shaped(respelt(b, in_cyrillic), "whole"))
    assert fastlink.plan(a, b)["spelling"]["full"]["to_latin"]
    run = fastlink.link(a, b)
    explained = [fastlink.explain(run, *pair)["fields"][0] for pair in sorted(truth & pairs(run))[:5]]
    assert Counter(word["fate"] for field in explained for word in field["words"])["respelt"] > 5
    assert json.dumps([run.model, run.summary], ensure_ascii=False).isascii()


def test_a_nickname_counts_in_a_column_of_given_names():
    assert "short form" in meanings(["name"], ["margaret"], ["peggy"])[0]


@pytest.mark.parametrize("field", ["name", "club"])
def test_values_that_stand_for_each_other_are_learned(field):
    a, b, truth = files()
    clubs = ["Manchester City", *(f"Club {number} Rovers" for number in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")]
    club_of = {
        record: clubs[number % len(clubs)] for number, pair in enumerate(sorted(truth)) for record in pair
    }
    a, b = ([row | {"club": club_of.get(row["id"])} for row in rows] for rows in (a, b))
    old, new = {"name": ("JAMES", "Santiago"), "club": ("Manchester City", "The Citizens")}[field]
    b = [row | {field: new} if row[field] == old else row for row in b]
    learned = fastlink.plan(table(a), table(b), on=["name", "surname", "born", "club:name"])["short_forms"]
    assert sorted([old.lower(), new.lower()]) in learned


def text_pairs(counted):
    texts = pa.array([text for pair in counted for text in pair], pa.large_string())
    places = np.arange(len(counted))
    return TextPairs.of(texts, Pairs(2 * places, 2 * places + 1), np.array(list(counted.values())))


def test_a_rare_pair_does_not_vouch_for_itself():
    others = {(f"name{k}", f"other{k}"): 1 for k in range(100)}
    forms = learn_short_forms(text_pairs(others | {("pablo", "pau"): 3, ("dolores", "lola"): 2}), 3)
    assert forms.texts.take(np.append(forms.a, forms.b)).to_pylist() == ["pablo", "pau"]


def test_the_rules_are_the_changes_that_were_made():
    draw = random.Random(1)
    words = {"".join(draw.choices("bdfklmnrstaeiou", k=8)) for _ in range(800)}
    changed = {
        (word, word.replace("f", "ph").replace("u", "ou").replace("k", "q")): 1 for word in sorted(words)
    }
    rules = {frozenset(rule) for rule in learn_rules(text_pairs(changed))}
    assert {frozenset(("ph", "f")), frozenset("kq")} <= rules and len(rules) <= 4


def test_a_rule_that_is_badly_written_is_refused():
    with pytest.raises(OptionError, match="some letters"):
        link(*files()[:2], spelling={"name": {"rules": [["h$", ""]]}})
