"""The Levenshtein kernel beside rapidfuzz's cdist, on one thread each.

Both go from lists of distinct Python strings to a full matrix of 16-bit distances.
"""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from bench.report import Row, make_parser, report
from bench.timing import race
from fastlink.verbs.demo.files import make_census
from fastlink_kernels.jit import Array
from fastlink_kernels.levenshtein import levenshtein_matrix, pack


def by_kernel(rows: list[str], columns: list[str]) -> Array:
    texts = rows + columns
    strings = pack(np.frombuffer("".join(texts).encode("utf-32-le"), "<u4"), np.array([*map(len, texts)]))
    return levenshtein_matrix(strings, np.arange(len(rows)), np.arange(len(rows), len(texts)))


def by_rapidfuzz(rows: list[str], columns: list[str]) -> Array:
    return cdist(rows, columns, scorer=Levenshtein.distance, dtype=np.uint16, workers=1)


def measure(name: str, texts: list[str]) -> Row:
    rows, columns = texts[::2], texts[1::2]
    if not np.array_equal(by_kernel(rows, columns), by_rapidfuzz(rows, columns)):
        raise SystemExit(f"the distances of the {name} differ")
    ours, theirs = race(lambda: by_kernel(rows, columns), lambda: by_rapidfuzz(rows, columns))
    pairs = len(rows) * len(columns)
    return {
        "strings": name,
        "mean length": float(np.mean([*map(len, texts)])),
        "pairs": pairs,
        "fastlink, ns a pair": 1e9 * ours / pairs,
        "rapidfuzz, ns a pair": 1e9 * theirs / pairs,
        "times as fast": theirs / ours,
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--size", type=int, default=2000, help="strings a side; a fifth as many titles")
    options = parser.parse_args()
    people, count = make_census(areas=300).a, 2 * options.size
    surnames, addresses = (people[name].drop_null().unique().to_pylist() for name in ("surname", "address"))
    words = np.random.default_rng(0).choice(surnames, (count // 5, 60))
    titles = [" ".join(of_text)[:200] for of_text in words]
    sets = {"surnames": surnames[:count], "addresses": addresses[:count], "titles": titles}
    report([measure(*item) for item in sets.items()], options.json, ["rapidfuzz"], decimals=2)


if __name__ == "__main__":
    main()
