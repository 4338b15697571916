"""The names of the inputs' columns in the joined table."""

from collections import Counter
from collections.abc import Mapping, Sequence

from fastlink.read.stream import caseless


def column_names(of_run: Sequence[str], headers: Mapping[str, Sequence[str]]) -> dict[str, dict[str, str]]:
    """For each file, by header. One that is not unique gets its file's letter, again until it is.

    Letter case is no difference, as it is none to SQL or SAS.
    """
    counts = Counter(
        map(caseless, [*of_run, *(header for of_file in headers.values() for header in of_file)])
    )
    taken, names = (
        set(counts),
        {file: {header: header for header in of_file} for file, of_file in headers.items()},
    )
    for file, of_file in names.items():
        for header in [header for header in of_file if counts[caseless(header)] > 1]:
            while caseless(of_file[header]) in taken:
                of_file[header] += f"_{file}"
            taken.add(caseless(of_file[header]))
    return names
