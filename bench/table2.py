"""Table 2 of Zardetto and Scannapieco, on the sets that are public, beside the printed figures."""

from pathlib import Path

import fastlink
from bench.report import Row, make_parser, report
from bench.sets import Case, add_census, add_data, census_folder, paper_cases

MEASURES = {"precision": "precision", "recall": "recall", "f_measure": "F"}

# (SYS, OTFS, Λ) for each measure. The paper's survey is not public: the census job has only its shape.
PRINTED: dict[str, tuple[tuple[float, float | None, float | None], ...]] = {
    "Rest1": ((0.933, 0.941, 0.991), (0.866, 0.857, 1.010), (0.898, 0.897, 1.001)),
    "Rest2": ((0.793, 0.988, 0.802), (0.786, 0.759, 1.035), (0.789, 0.859, 0.919)),
    "Parks": ((0.971, 0.934, 1.039), (0.960, 0.923, 1.039), (0.965, 0.929, 1.039)),
    "Cens": ((1.000, 0.859, 1.164), (0.982, 0.911, 1.078), (0.995, 0.884, 1.126)),
    "census": ((0.999, None, None), (0.992, None, None), (0.996, None, None)),
}


def measure(case: Case, folder: Path) -> list[Row]:
    scores = fastlink.evaluate(case.link(folder, method="beta"), folder / "truth.csv")
    return [
        {
            "set": case.name,
            "measure": label,
            "fastlink": scores[name],
            "paper": system,
            "OTFS": scores.get("otfs", {}).get(name),
            "paper's OTFS": otfs,
            "Λ": scores.get("lambda", {}).get(name),
            "paper's Λ": ratio,
        }
        for (name, label), (system, otfs, ratio) in zip(MEASURES.items(), PRINTED[case.name], strict=True)
    ]


def main() -> None:
    parser = make_parser(__doc__)
    add_data(parser)
    add_census(parser)
    options = parser.parse_args()
    with census_folder(options.census, options.areas) as census:
        report([row for case in paper_cases(options.data, census) for row in measure(*case)], options.json)


if __name__ == "__main__":
    main()
