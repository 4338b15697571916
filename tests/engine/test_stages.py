"""Each stage alone, on an input that is built by hand."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fastlink.decide.clusters import decide_clusters
from fastlink.decide.links import decide_links
from fastlink.engine.dataset import Dataset, Setting, raise_fates
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.shuffle import Route, deal, join
from fastlink.engine.stages.fit import are_drawn, count_lots, last_lots
from fastlink.engine.stages.groups import ALONE
from fastlink.engine.stages.read import cut_by_id, in_order, stream
from fastlink.engine.stages.results import range_tables
from fastlink.engine.stages.search import search
from fastlink.engine.store import MemoryStore
from fastlink.fields.pairs import NO_PAIRS
from fastlink.fields.rules import NO_RULE
from fastlink.job.journal import Journal
from fastlink.job.threads import local_threads
from fastlink.model.fieldwise.classes import Model, one_class
from fastlink.model.fieldwise.method import FIELDWISE
from fastlink.model.method import Sample, Strata, Weighed, logistic
from fastlink.read.source import read_source
from fastlink.run.tables import Fate, clerks_links, pair_rows
from fastlink.search.candidates import Candidates, Sampled
from fastlink.search.passes import blocked
from fastlink_kernels.evidence import MATCH, NO_PARENT, STRANGER
from fastlink_kernels.levels import FAR, LEVELS
from tests.engine.by_hand import partition_of, places
from tests.engine.small import partitions_of

A = ["a1,north,Rossi,Anna", "a2,north,Bianchi,Carlo", "a3,south,Esposito,Giulia", "a4,,Greco,Luca"]
B = ["b1,north,ROSSI,Anna", "b2,south,Bianchi,Carlo", "b3,south,Espsito,Giulia", "b4,east,Marino,Sara"]


@pytest.fixture
def scheduler():
    with local_threads(2) as threads:
        yield Scheduler(MemoryStore(), threads)


def weighed(*rows):
    """From (a, b, weight)."""
    a, b = places(*(row[:2] for row in rows))
    weight, zeros = np.array([row[2] for row in rows], float), np.zeros(len(rows), int)
    return Weighed(a, b, zeros, zeros, zeros, weight, logistic(weight), np.zeros((len(rows), 0), np.float32))


def test_read_cuts_a_file_into_ranges_of_its_ids(scheduler):
    table = pa.table({"id": list("fbdaec"), "name": list("uvwxyz"), "unused": [1] * 6})
    job = partition_of(A, on="name").job
    with partitions_of(4):
        [file] = cut_by_id(replace(job, block=None), stream([read_source(table, "A")], scheduler), scheduler)
    ranges = [in_order(job, [file.source], [list(scheduler.values(pieces))])[0] for pieces in file.partitions]
    assert len(ranges) == 3 and file.starts.tolist() == np.cumsum([0, *map(len, ranges)]).tolist()
    assert [name for piece in ranges for name in piece.ids.to_pylist()] == list("abcdef")
    assert [
        name for piece in ranges for name in piece.source.column("name").take(piece.rows).to_pylist()
    ] == list("xvzwyu")
    assert "unused" not in ranges[0].source.table.column_names


def test_profile_settles_the_fields_their_kinds_and_the_passes():
    partition = partition_of(A, B, on=None)
    assert [(field.name, field.kind) for field in partition.job.on] == [
        (name, "name") for name in ("area", "surname", "name")
    ]
    assert partition.job.block == ((),) and partition.profile.totals == (4, 4)
    surname = partition.compared[1]
    assert surname.codes[0][0] == surname.codes[1][0] and partition.compared[0].codes[0][3] == 0


def dealt(whole, destinations, count):
    free = (np.ones(len(destinations), bool),) * 2
    return list(deal(whole.records, Route(free, (np.array(destinations),) * 2), count, with_ids=True))


def test_records_are_dealt_and_joined_without_loss():
    whole = partition_of(A, B)
    pieces = dealt(whole, [0, 2, 2, 2], 3)
    first, none, rest = (join([piece], whole.profile)[0] for piece in pieces)
    assert first.columns[0].values.to_pylist() == ["", "rossi"] and none.sizes == (0, 0)
    assert rest.places(0, np.array([3, 0, 9])).tolist() == [2, -1, -1]
    joined, route = join(pieces, whole.profile)
    assert joined.ids == whole.records.ids and np.array_equal(joined.keys, whole.records.keys)
    assert np.all(route.free) and np.shape(route.free) == (2, 4)
    for new, old in zip(joined.columns, whole.records.columns, strict=True):
        assert new.values == old.values and np.array_equal(new.codes, old.codes)


@pytest.mark.parametrize("cuts", [[0, 94], [0, 1, 3, 94]], ids=["one partition", "three"])
def test_search_compares_each_pair_once_and_keeps_rivals_together(scheduler, cuts):
    # Others, who share no key, make these values rare.
    others = ([f"{file}x{n},,{file * 3}{n},{file * 4}{n}" for n in range(90)] for file in "ab")
    whole = partition_of(A + next(others), B + next(others), block=["area", "name"])
    pieces = dealt(whole, np.searchsorted(cuts, np.arange(94), "right") - 1, len(cuts) - 1)
    ranges = [join([piece], whole.profile)[0] for piece in pieces]
    stored = scheduler.map("given", lambda records: records, ranges)
    dataset = Dataset.of(Setting(whole.profile, (np.array(cuts),) * 2), stored, scheduler, Journal())
    searched = search(dataset, whole.job.block, raise_fates(dataset, None, [[] for _ in stored]))
    partitions, candidates = searched.groups.partitions, searched.graded.part("candidates")
    found = {
        (piece.records.ids[0][int(a)].as_py(), piece.records.ids[1][int(b)].as_py()): (by, levels[0] > 0)
        for piece, pairs in zip(scheduler.values(partitions), scheduler.values(candidates), strict=True)
        for a, b, by, levels in zip(pairs.a, pairs.b, pairs.found_by, pairs.levels, strict=True)
    }
    assert (
        found.items() >= {("a1", "b1"): (0, False), ("a2", "b2"): (1, False), ("a3", "b3"): (0, True)}.items()
    )
    assert searched.compared == 5  # four by area, and one more by name
    fates = np.concatenate([of_a for of_a, _ in scheduler.values(searched.fates)])
    assert fates[:4].tolist() == [Fate.no_match] * 3 + [Fate.no_block]


def choose_groups(lots, small, records):
    return are_drawn(lots, last_lots([count_lots(lots)], small, records))


def test_the_sample_takes_whole_groups_and_all_of_a_small_survey():
    survey = np.arange(0, 30_000, 300, dtype=np.uint16)
    register = np.append(survey, ALONE + np.arange(30_000, dtype=np.uint16))
    of_register, of_survey = choose_groups((register, survey), 1, 1000)
    assert of_survey.all() and of_register[:100].all() and of_register.sum() < 1200
    a, b = choose_groups((survey.repeat(3), survey[::-1].repeat(3)), 0, 60)
    assert a.sum() == 30 and set(survey.repeat(3)[a]) == set(survey[::-1].repeat(3)[b])


def test_fit_learns_how_often_matches_differ():
    count = 400
    rows = [f"{n:03},x,{n}-{n},{n}/{n}" for n in range(count)]
    partition, same = partition_of(rows, rows, block="none"), np.arange(count, dtype=np.uint32)
    levels = np.zeros((count, 2), np.uint8)
    levels[::4, 1] = FAR
    candidates = Candidates(same, same, np.full(count, 9, np.float32), 0 * same, 0 * same, levels)
    strangers = Sampled(same, same[::-1].copy(), np.zeros(count, np.float32), np.full(count, count - 1.0))
    strata = Strata.of_blocks(blocked(partition, ()))
    model = FIELDWISE.fit(Sample(partition, candidates, strata, strangers, np.zeros(1), count)).model
    assert model.levels_of(MATCH)[:, NO_PARENT, FAR] == pytest.approx([0, 0.25], abs=0.05)


def test_weigh_adds_the_prior_to_the_fields_and_shares_out_a_record_among_rivals():
    partition, (a, b) = partition_of(A, B, block="none"), places((0, 0), (0, 1))
    sharing, equal = np.full((2, 2), 0.9), np.eye(LEVELS)[[0, 0]]
    classes = one_class(MATCH, 1, sharing, equal).joined(one_class(STRANGER, 15, 0 * sharing, equal))
    model = Model(classes, np.full((2, 3, LEVELS), 0.01))
    pairs = Candidates(a, b, np.zeros(2, np.float32), a, a, np.array([[0, 0], [0, FAR]], np.uint8))
    found = FIELDWISE.weigh(model, partition, pairs, Strata.of_blocks(blocked(partition, ()))).pairs
    assert found.weight == pytest.approx(found.evidence.sum(axis=1), abs=0.01)
    assert np.exp(found.evidence[1, 1]) == pytest.approx(0.1)
    odds = np.exp(found.weight)
    assert found.probability == pytest.approx(odds / (1 + odds.sum()), abs=1e-4)


def test_decide_links_one_to_one_and_by_the_costs():
    partition, pairs = partition_of(A, B), weighed((0, 0, 3), (1, 0, 2), (2, 2, 1), (3, 3, -1))
    for costs, linked in ((None, [1, 0, 1, 0]), ((5, 1), [1, 0, 0, 0]), ((1, 5), [1, 0, 1, 1])):
        job = replace(partition.job, costs=costs)
        assert decide_links(pairs, partition.records.keys, job, False).linked.tolist() == linked


def test_decide_merges_clusters_only_if_they_agree_as_wholes():
    def against(between, starts):
        return np.full(len(starts), -4.0), np.zeros((len(starts), 0), np.float32)

    decided, _ = decide_clusters(partition_of(A), weighed((0, 1, 5), (1, 2, 3)), against, np.full(2, NO_RULE))
    assert list(zip(decided.a, decided.b, decided.linked, strict=True)) == [(1, 0, True), (2, 0, False)]


def test_results_are_in_the_order_of_the_ids_and_account_for_every_record():
    partition, pairs = partition_of(A, B), weighed((2, 2, 4), (1, 0, -2), (0, 0, 5))
    rows = pair_rows(partition, decide_links(pairs, partition.records.keys, partition.job, False), [])
    fates = np.array([Fate.linked, Fate.no_match, Fate.linked, Fate.no_key], np.uint8)
    ruled = clerks_links(rows[:0], NO_PAIRS)
    tables = dict(range_tables(partition.records, [[rows]], ruled, (fates, fates), []))
    assert tables["links"]["id_a"].to_pylist() == ["a1", "a3"]
    assert tables["candidates"]["id_b"].to_pylist() == ["b1"]
    assert tables["unlinked_b"].to_pydict() == {"id": ["b2", "b4"], "reason": ["no_match", "no_key"]}
