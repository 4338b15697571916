"""F of the default method on titles and product names, beside the cosine of TF-IDF vectors."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.report import Row, make_parser, report
from bench.scores import best_f_measure, f_measure, true_pairs
from bench.sets import TEXT, Case, add_sets, chosen_sets
from bench.splink_peer import one_to_one

NEAREST = 50  # the candidates of each record of A


def squeezed(text: str) -> str:
    """Without case or punctuation, so that KX-TG9 is KXTG9."""
    return "".join(letter for letter in text.lower() if letter.isalnum() or letter.isspace())


TERMS: dict[str, dict[str, Any]] = {
    "words": {"token_pattern": r"\w+"},
    "3-grams": {"analyzer": "char_wb", "ngram_range": (3, 3)},
    "2- to 5-grams": {"analyzer": "char_wb", "ngram_range": (2, 5)},
}
CLEANING = {"": None, ", no punctuation": squeezed}


def cosine_links(a: pa.Table, b: pa.Table, columns: list[str], **terms: Any) -> pa.Table:
    texts = [" ".join(row.values()) for file in (a, b) for row in file.select(columns).to_pylist()]
    vectors = TfidfVectorizer(sublinear_tf=True, **terms).fit_transform(texts)
    cosines = (vectors[: len(a)] @ vectors[len(a) :].T).toarray()
    nearest = np.argsort(-cosines, kind="stable")[:, :NEAREST]
    of_a, of_b = np.indices(nearest.shape)[0].ravel(), nearest.ravel()
    pairs = pa.table({"id_a": a["id"].take(of_a), "id_b": b["id"].take(of_b), "cosine": cosines[of_a, of_b]})
    return one_to_one(pairs.sort_by([("cosine", "descending")]))


def measure(case: Case, folder: Path) -> Row:
    truth, as_text = true_pairs(folder), csv.ConvertOptions(default_column_type=pa.string())
    a, b = (csv.read_csv(folder / f"{side}.csv", convert_options=as_text) for side in "ab")
    shared = [column for column in a.column_names if column != "id" and column in b.column_names]
    given = case.on.split(",") if case.on else shared
    fields = {"+".join(columns): columns for columns in (given[:1], given, shared)}
    peer = {
        f"{terms} of {text}{cleaning}": best_f_measure(
            cosine_links(a, b, fields[text], preprocessor=CLEANING[cleaning], **TERMS[terms]), truth, "cosine"
        )
        for text, terms, cleaning in product(fields, TERMS, CLEANING)
    }
    best = max(peer, key=peer.__getitem__)
    return {
        "set": case.name,
        "true pairs": len(truth),
        "fieldwise": f_measure(case.link(folder).links, truth),
        "fieldwise, all columns": f_measure(case.link(folder, on=None).links, truth),
        "TF-IDF, median set-up": float(np.median(list(peer.values()))),
        "TF-IDF, best set-up": peer[best],
        "which is": best,
        "set-ups": len(peer),
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, TEXT)
    options = parser.parse_args()
    rows = [measure(case, folder) for case, folder in chosen_sets(options, TEXT)]
    report(rows, options.json, ["scikit-learn"], decimals=4)


if __name__ == "__main__":
    main()
