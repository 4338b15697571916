"""Link a set's folder with recordlinkage's ECM classifier, as a process that imports nothing of fastlink.

For each of CUTS it writes the links, made one-to-one greedily, and numbers them in the column `fit`.
"""

import json
import logging
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from bench.splink_peer import one_to_one, read_files
from bench.splink_setups import SETUPS as SPLINK_SETUPS

# ECM takes only yes or no. A fit gives each field a feature for each of these similarities.
CUTS = ((0.85,), (0.85, 1.0), (0.7, 0.85, 0.95))
RANDOM_PAIRS = 200_000


@dataclass(frozen=True)
class RecordLinkage:
    """Columns are listed with spaces between them."""

    names: str = ""  # by Jaro-Winkler
    texts: str = ""  # by the cosine of their 2-grams
    numbers: str = ""  # by their gap: 1 is a similarity of 0.9
    codes: str = ""  # equal or not
    blocks: str = ""  # a pass for each word, on the columns that `+` joins; none means all pairs
    derived: dict[str, str] = field(default_factory=dict)  # as for Splink

    def command(self, folder: Path, out: Path, python: str = sys.executable) -> list[object]:
        return [python, "-m", "bench.recordlinkage_peer", json.dumps(asdict(self)), folder, out]


_CENSUS = RecordLinkage(
    "surname name",
    numbers="birth_year",
    codes="sex birth_day birth_month",
    blocks="area+surname area+name area+birth_year area+birth_day+birth_month",
)
_ONE_NAME = RecordLinkage("name", "name")
_BY_START = replace(_ONE_NAME, blocks="start", derived={"start": "lower(left(name, 2))"})
SETUPS = {
    "census": _CENSUS,
    "noisy": _CENSUS,
    "noisy+address": replace(_CENSUS, names="surname name address"),
    "essnet": RecordLinkage(
        "pername1 pername2 enumcap",
        numbers="dob_year",
        codes="sex dob_day dob_mon enumpc",
        blocks="enumpc dob_day+dob_mon+dob_year pername1+pername2",
    ),
    "febrl4": RecordLinkage(
        "given_name surname address_1 address_2 suburb",
        codes="street_number postcode state date_of_birth",
        blocks="given_name surname address_1 postcode date_of_birth",
    ),
    "union_army": RecordLinkage(
        "first_name middle_name last_name",
        numbers="birth_year",
        codes="birth_place",
        blocks="last_name",
    ),
    "riksdag": RecordLinkage("given surname place", numbers="birth_year", blocks="surname place birth_year"),
    "shiw": RecordLinkage(
        numbers="ANASC", codes="PARENT SEX NASCREG CIT ACOM4C STUDIO Q QUAL SETT IREG", blocks="IREG+ANASC"
    ),
    "Rest1": RecordLinkage("name city type", "name address"),
    "Rest2": _ONE_NAME,
    "Parks": _ONE_NAME,
    "Cens": RecordLinkage("surname name street", codes="middle_initial house_number"),
    "business": _BY_START,
}
# The sets of real names get the columns that were prepared for Splink.
_PREPARED = {
    "artists": RecordLinkage("forename surname", "", "birth_year death_year", blocks="surname birth_year"),
    "minors": RecordLinkage("forename surname team", "", "games", "season", "season"),
    "fec_parts": RecordLinkage("forename surname", "", "", "state district party", "state surname"),
    "cricket": RecordLinkage("given surname", "", "", "initials", "surname"),
    "graaff_reinet": RecordLinkage("given surname wife_given wife_surname", "", "children"),
    "utilities": RecordLinkage("first rest", "name", blocks="first"),
    "loksabha": RecordLinkage("letters sorted", "", "", "sex party constituency", "constituency letters"),
}
SETUPS |= {name: replace(setup, derived=SPLINK_SETUPS[name][0].derived) for name, setup in _PREPARED.items()}


def link(job: RecordLinkage, folder: Path, out: Path) -> None:
    import pandas as pd
    import recordlinkage
    from recordlinkage.index import Block, Full, Random
    from recordlinkage.preprocessing import clean

    logging.disable(logging.WARNING)  # of full indexes, and of the fits that are run again below
    a, b = (file.to_pandas() for file in read_files(folder, "ab", job.derived).values())
    compare = recordlinkage.Compare()
    for method, columns in (("jarowinkler", job.names), ("cosine", job.texts)):
        for column in columns.split():
            for file in (a, b):
                file[column] = clean(file[column], strip_accents="unicode").replace("", np.nan)
            compare.string(column, column, method=method)
    for column in job.numbers.split():
        for file in (a, b):
            file[column] = pd.to_numeric(file[column], errors="coerce")
        compare.numeric(column, column, method="linear", scale=5)
    for column in job.codes.split():
        compare.exact(column, column)

    passes = [Block(columns.split("+")) for columns in job.blocks.split()]
    pairs = recordlinkage.Index(passes or [Full()]).index(a, b)
    alike = compare.compute(pairs, a, b)
    sample = alike
    if passes:  # among blocked pairs alone, ECM may take one pass's pairs for the matches
        np.random.seed(0)
        sample = pd.concat([alike, compare.compute(Random(RANDOM_PAIRS).index(a, b), a, b)])
    ids = {
        f"id_{side}": file["id"].to_numpy()[pairs.get_level_values(level)]
        for level, (side, file) in enumerate((("a", a), ("b", b)))
    }
    scored = pa.table(ids | {"similarity": alike.sum(axis=1).to_numpy()})
    fits: list[pa.Table] = []
    for cuts in CUTS:
        agree = pd.concat([sample >= cut for cut in cuts], axis=1, ignore_index=True).astype("int8")
        distinct = {agrees.to_numpy().tobytes(): name for name, agrees in agree.items()}
        agree = agree[list(distinct.values())]  # a code is the same at every cut, and must count once
        for iterations in (100, 30, 10, 3):  # once a rate reaches zero, ECM gives NaN, so it must stop sooner
            classifier = recordlinkage.ECMClassifier(max_iter=iterations)
            with np.errstate(divide="ignore", invalid="ignore"):
                classifier.fit(agree)
                probability = classifier.prob(agree[: len(pairs)]).to_numpy()
            if not np.isnan(probability).any():
                break
        likely = scored.append_column("probability", [probability]).filter(probability >= 1e-4)
        links = one_to_one(likely.sort_by([("probability", "descending"), ("similarity", "descending")]))
        fits.append(links.append_column("fit", pa.repeat(len(fits), len(links))))
    csv.write_csv(pa.concat_tables(fits), out)


if __name__ == "__main__":
    link(RecordLinkage(**json.loads(sys.argv[1])), Path(sys.argv[2]), Path(sys.argv[3]))
