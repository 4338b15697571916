"""The census's unlinked records in the surveyed areas, as a sheet for fieldworkers."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine import driver
from fastlink.engine.resources import Resources, open_scheduler
from fastlink.engine.stages.read import rough_size, stream
from fastlink.errors import OptionError
from fastlink.job.checks import Options
from fastlink.job.files import LISTS
from fastlink.job.journal import Journal
from fastlink.job.relations import WITHIN_ONE_FILE
from fastlink.job.settings import APPROACHES, Field, Job
from fastlink.quality.population.census_sample import surveyed_areas
from fastlink.quality.population.keys import Combinations, key_readers, numbered_pieces
from fastlink.quality.population.survey import survey_design
from fastlink.read.follow_up import MAY_REPEAT, STATUSES
from fastlink.read.verdicts import read_lists
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Originals
from fastlink.verbs.call import keep_within_memory
from fastlink.verbs.review.text_sheet import TextSheet, fitted_text
from fastlink.verbs.review.workbook import REMARK_WIDTH
from fastlink_kernels.jit import Array

_MOST_ROWS = 1_000_000  # of a worksheet
_LOOKS_REPEATED = 0.2  # the probability from which on a fieldworker should ask
_INSTRUCTIONS = (
    "Choose “correct” if the person lived here on census day, even if she has since moved or died.",
    "Choose “erroneous” if she did not, or if this record repeats her proper one; else “unresolved”.",
)


def follow_up_sheet(
    outcome: Outcome, originals: Originals, options: Options, resources: Resources
) -> tuple[bytes, dict[str, Any]]:
    """The workbook, by area and household, and the figures of `review`."""
    survey, _ = survey_design(outcome, originals, options)
    areas = surveyed_areas(outcome, originals, survey, options)
    is_listed = (areas >= 0) & (outcome.partners(0) < 0)
    if is_listed.sum() > _MOST_ROWS:
        raise OptionError(f"{is_listed.sum():,} records are too many for a sheet. Check --area.")
    repeats = _repeats(outcome, originals, is_listed, resources)
    is_wanted = is_listed.copy()
    is_wanted[[other for other, _ in repeats.values()]] = True
    headers, rows = _rows(outcome, originals, options, is_wanted)

    sheet = TextSheet("follow-up", _INSTRUCTIONS, ["id", "status", *headers, MAY_REPEAT, "remark"])
    last_home = None
    for record in sorted(np.flatnonzero(is_listed).tolist(), key=rows.__getitem__):
        home, record_id, values = rows[record]
        style, last_home, repeated = "plain" if home == last_home else "first", home, ""
        if record in repeats:
            other, probability = repeats[record]
            repeated = f"{rows[other][1]} ({probability:.0%}): {' '.join(filter(None, rows[other][2]))}"
        sheet.next_row()
        for column, text in enumerate([record_id, "", *values, repeated]):
            sheet.write(column, fitted_text(text) if column else text, style)
        sheet.offer(1, STATUSES)
        sheet.write(len(headers) + 3, "", "remark")
    figures = {
        "cases": int(is_listed.sum()),
        "areas": len(np.unique(areas[areas >= 0])),
        "may_repeat": len(repeats),
    }
    return sheet.close({len(headers) + 3: REMARK_WIDTH}), figures


_Row = tuple[list[tuple[int, str]], str, tuple[str, ...]]  # its area and household to sort by, id and values


def _rows(
    outcome: Outcome, originals: Originals, options: Options, is_wanted: Array
) -> tuple[list[str], dict[int, _Row]]:
    """The census's headers without the ignored ones, since a visit needs the address; and these records."""
    job, source = originals.job, originals.sample.texts[0].source
    left_out = {*map(source.find, job.ignore), source.find(job.id.a if job.id else "id"), source.row_index}
    left_out -= set(map(source.header, options.names("show") or ()))
    headers = [header for header in source.headers if header not in left_out]
    homes = [*(options.names("area") or ()), *([job.household.name] if job.household else [])]
    met, rows = Combinations(key_readers(originals.sample, homes)), {}
    for texts, records in numbered_pieces(outcome, originals, 0):
        places = np.flatnonzero(is_wanted[records])
        numbers, census = met.number(texts, 0, is_wanted[records]), texts[0]
        keys = zip(*(values.take(numbers).to_pylist() for values in met.values.values()), strict=True)
        cells = zip(
            *(census.source.column(name).take(census.rows[places]).to_pylist() for name in headers),
            strict=True,
        )
        ids = census.ids.take(places).to_pylist()
        for record, key, record_id, values in zip(records[places].tolist(), keys, ids, cells, strict=True):
            rows[record] = [(len(part), part) for part in key], record_id, values  # 9 comes before 10
    return headers, rows


def _repeats(
    outcome: Outcome, originals: Originals, is_listed: Array, resources: Resources
) -> dict[int, tuple[int, float]]:
    """For each listed record that looks like a duplicate: the likeliest other record, and the probability."""
    census, job, journal = originals.files[:1], _within_census(originals.job), Journal(heard=False)
    found, within = dict[int, tuple[int, float]](), outcome.in_scope(0)
    with open_scheduler(resources, None, rough_size(census), "follow-up", (), journal) as scheduler:
        files = stream(census, scheduler, resources.budget)
        keep_within_memory(scheduler, resources, files)
        dataset = driver.prepare(job, files, scheduler, journal)
        tables = driver.link(dataset, read_lists(dict.fromkeys(LISTS, ()), job)).findings(scheduler).tables
        pieces = (load() for load in (*tables["links"], *tables["candidates"]))
        likely = pc.field("probability") >= _LOOKS_REPEATED
        pairs = pa.concat_tables(
            piece.select(["id_a", "id_b", "probability"]).filter(likely) for piece in pieces
        )
    pairs = pairs.sort_by("probability")
    ends = outcome.numbers(0, pairs["id_a"]).tolist(), outcome.numbers(0, pairs["id_b"]).tolist()
    for a, b, probability in zip(*ends, pairs["probability"].to_pylist(), strict=True):
        for record, other in ((a, b), (b, a)):
            if is_listed[record] and within[other]:
                found[record] = other, probability
    return found


def _within_census(job: Job) -> Job:
    """The search for duplicates in the columns of A that this job compared."""

    def of_census(field: Field) -> Field:
        kind = None if field.age_on else field.kind
        formats = field.date_format[0], field.date_format[0]
        return Field(field.a, field.a, field.a, kind, field.missing, formats, lasting=field.lasting)

    return Job(
        declared=(),
        on=tuple({field.a: of_census(field) for field in job.on or ()}.values()),
        ignore=(),
        id=job.id and of_census(job.id),
        household=job.household and of_census(job.household),
        encoding=job.encoding,
        block=None,
        max_pairs=None,
        method=APPROACHES["fieldwise"],
        relation=WITHIN_ONE_FILE,
        model=None,
        solver="exact",
        costs=None,
        evolution=job.evolution,
        format=job.format,
        seed=job.seed,
    )
