"""The links between households, one to one, from those between their members."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.decide.links import Decided
from fastlink.engine.dataset import Dataset
from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition, Profile
from fastlink.fields.records import Records
from fastlink.job.relations import ONE_TO_ONE
from fastlink.model.constants import LONE_LINK_ODDS
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.run.tables import HOUSEHOLDS
from fastlink_kernels.jit import Array


def members_links(partition: Partition, pairs: Decided) -> pa.Table:
    """A row for each likely pair of records that both have a household."""
    assert partition.job.household
    column = partition.column(partition.job.household)
    a, b = column.codes[0][pairs.a], column.codes[1][pairs.b]
    both_have_households = (a > 0) & (b > 0)  # code 0 is a missing value
    is_likely = pairs.linked | (pairs.probability > 0.05)
    rows = both_have_households & is_likely
    if partition.relation.one_file:
        rows &= a != b
        a, b = np.minimum(a, b), np.maximum(a, b)
    labels = [column.values.take(codes[rows]) for codes in (a, b)]
    return _rows(labels, pairs.linked[rows], pairs.probability[rows])


def _rows(labels: list[pa.Array], linked: Array, probability: Array) -> pa.Table:
    odds = probability / (1 - probability + 1 / LONE_LINK_ODDS)  # damped, so that a sure link has these
    support = np.log1p(odds)
    return pa.table([*labels, linked.astype(np.int64), support], [*HOUSEHOLDS, "links", "support"])


def clerks_members_links(dataset: Dataset, links: Pairs) -> pa.Table:
    """The same for the links that clerks made between two files, whose records no partition weighs."""
    homes = dataset.homes if len(links) else dataset.homes[:1]  # one is enough to give empty columns
    found = dataset.scheduler.map("labels", _labels, homes, profile=dataset.profile, links=links)
    # Each record's label comes from its home, and the others give null.
    labels = [pc.coalesce(*cells) for cells in zip(*dataset.scheduler.values(found), strict=True)]
    table = _rows(labels, np.ones(len(links)), np.ones(len(links)))
    return table.filter((pc.field(HOUSEHOLDS[0]) != "") & (pc.field(HOUSEHOLDS[1]) != ""))


def _labels(records: Records, profile: Profile, links: Pairs) -> list[pa.Array]:
    """Null for a record of another partition."""
    assert profile.job.household
    column = records.columns[profile.place(profile.job.household)]
    labels = []
    for side in (0, 1):
        rows = records.places(side, links.of(side))  # -1 if it is in another partition
        codes = np.append(column.codes[side], 0)[rows]  # the 0 keeps -1 valid in an empty partition
        labels.append(column.values.take(pa.array(codes, mask=rows < 0)))
    return labels


def link_households(parts: list[pa.Table], ruled: pa.Table) -> pa.Table:
    """The linked households. Two have the odds prod(1 + a link's odds) - 1, and compete as records do."""
    sums = [("links", "sum"), ("support", "sum")]
    table = pa.concat_tables([*parts, ruled]).group_by(HOUSEHOLDS, use_threads=False).aggregate(sums)
    table = table.sort_by([(side, "ascending") for side in HOUSEHOLDS])
    pairs = Pairs(
        *(pc.dictionary_encode(table[side]).combine_chunks().indices.to_numpy() for side in HOUSEHOLDS)
    )
    support = table["support_sum"].to_numpy()
    weights = support + np.log(-np.expm1(-support) + 1e-300)  # log(exp(support) - 1), without overflow
    probability = Rivals(pairs, ONE_TO_ONE).probabilities(weights, final=True)
    # Just over a half, so that a household that split evenly is linked to neither part.
    chosen = (probability > 0.5 + 1e-6) & (table["links_sum"].to_numpy() > 0)
    columns = [*(table[side] for side in HOUSEHOLDS), table["links_sum"], probability]
    return pa.table(columns, [*HOUSEHOLDS, "links", "probability"]).filter(chosen)
