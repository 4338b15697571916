"""The evolutionary solver's share of the exact optimum of the summed log-odds (36).

Most links are uncontested and the same for any solver, so the share is also given without them.
"""

from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from bench.report import Row, make_parser, report
from bench.sets import Case, add_census, add_data, census_folder, paper_cases


def measure(case: Case, folder: Path) -> Row:
    solvers: list[dict[str, Any]] = [{"solver": "exact"}, {"evolution": {"generations": 0}}, {}]
    exact, start, end = (case.link(folder, method="beta", **solver).links for solver in solvers)
    contested = pc.field("decided_by") == "solver"

    def share(links: Any, best: Any) -> float | None:
        return pc.sum(links["weight"]).as_py() / pc.sum(best["weight"]).as_py() if len(best) else None

    return {
        "set": case.name,
        "links": len(exact),
        "contested": len(exact.filter(contested)),
        "overall": share(end, exact),
        "contested, generation 0": share(start.filter(contested), exact.filter(contested)),
        "contested, at the end": share(end.filter(contested), exact.filter(contested)),
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_data(parser)
    add_census(parser)
    options = parser.parse_args()
    with census_folder(options.census, options.areas) as census:
        report([measure(*case) for case in paper_cases(options.data, census)], options.json, decimals=4)


if __name__ == "__main__":
    main()
