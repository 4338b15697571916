"""The links between households, one to one, from those between their members."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.decide.links import Decided
from fastlink.job.settings import ONE_TO_ONE
from fastlink.model.constants import LONE_LINK_ODDS
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.pairs import Pairs
from fastlink.partition import Partition
from fastlink.results.tables import HOUSEHOLDS


def members_links(partition: Partition, pairs: Decided) -> pa.Table:
    """A row for each likely pair of records that both have a household."""
    assert partition.job.household
    column = partition.column(partition.job.household)
    a, b = column.codes[0][pairs.a], column.codes[1][pairs.b]
    rows = (a > 0) & (b > 0) & (pairs.linked | (pairs.probability > 0.05))
    if partition.relation.one_file:
        a, b, rows = np.minimum(a, b), np.maximum(a, b), rows & (a != b)
    probability = pairs.probability[rows]
    return pa.table(
        [
            *(column.values.take(own[rows]) for own in (a, b)),
            pairs.linked[rows].astype(np.int64),
            np.log1p(probability / (1 - probability + 1 / LONE_LINK_ODDS)),
        ],
        [*HOUSEHOLDS, "links", "support"],
    )


def link_households(parts: list[pa.Table]) -> pa.Table:
    """Each likely link multiplies the odds of its two households, which then compete as records do."""
    sums = [("links", "sum"), ("support", "sum")]
    table = pa.concat_tables(parts).group_by(HOUSEHOLDS, use_threads=False).aggregate(sums)
    table = table.sort_by([(side, "ascending") for side in HOUSEHOLDS])
    pairs = Pairs(
        *(pc.dictionary_encode(table[side]).combine_chunks().indices.to_numpy() for side in HOUSEHOLDS)
    )
    support = table["support_sum"].to_numpy()
    weights = support + np.log(-np.expm1(-support) + 1e-300)
    probability = Rivals(pairs, ONE_TO_ONE).probabilities(weights, final=True)
    # Of a household that has split in halves, neither half is its heir.
    chosen = (probability > 0.5 + 1e-6) & (table["links_sum"].to_numpy() > 0)
    columns = [*(table[side] for side in HOUSEHOLDS), table["links_sum"], probability]
    return pa.table(columns, [*HOUSEHOLDS, "links", "probability"]).filter(chosen)
