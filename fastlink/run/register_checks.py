"""A register of release 2.0 has no checksums, so its tables must be seen to agree with each other."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.pairs import Pairs
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.run.finished import Run
from fastlink.run.register import Catalogue, Register
from fastlink.run.stored_tables import damaged


def checked_catalogue(run: Run) -> Catalogue:
    """The catalogue of a register. The tables of one that has checksums are checked as they are read."""
    catalogue = Catalogue.of(run)
    return checked_register(run).catalogue if run.summary["register_version"] == 1 else catalogue


def checked_register(run: Run) -> Register:
    """The run's register, which is refused if it is damaged."""
    register = Register.of(run)
    for table, cause in _faults(register, run) if run.summary["register_version"] == 1 else ():
        raise damaged(run._files[table].path, cause)
    return register


def _faults(register: Register, run: Run) -> Iterator[tuple[str, str]]:
    """Tables, each with what is wrong in it. Only the first is sure to be at fault."""
    for number, (name, records) in enumerate(register.sources.items(), 1):
        if not register.people.filter(pc.field("source") == name)["id"].equals(records["id"]):
            yield f"records_{number}", f"it and the table people list different records of {name}"
    persons = register.people["person"].combine_chunks()
    highest = f"P{register.catalogue.ids_issued:09}"
    well_formed = pc.and_(pc.match_substring_regex(persons, r"^P\d{9}$"), pc.less_equal(persons, highest))
    if well_formed.true_count != len(persons) or len(persons.unique()) != run.summary["people"]:
        yield "people", "its ids are not those that the run issued"
    verdicts = [register.numbers(register.catalogue.verdicts[column]) for column in ("id_a", "id_b")]
    if np.any(np.less(verdicts, 0)) or register.catalogue.verdicts["match"].null_count:
        yield "verdicts", "it names records that the register lacks"
    merges = {
        name: Pairs(*np.sort([register.numbers(run._table(name)[end]) for end in ("id_a", "id_b")], axis=0))
        for name in ("links", "candidates")
    }
    links = merges["links"]
    if (links.a < 0).any() or not persons.take(links.a).equals(persons.take(links.b)):
        yield "people", "it parts records that the table links joins"
    by_model = Pairs.joined([links[run.links["probability"].to_numpy() < 1], merges["candidates"]])
    sources = list(register.sources)
    for number, ((a, b), table) in enumerate(register.pairs.items(), 1):
        ends = (
            register.numbers_in(a, table["id_a"]),
            register.numbers_in(b, table["id_b"]),
        )
        pairs, probability = Pairs(*np.sort(ends, axis=0)), table["probability"].to_numpy()
        if (pairs.a < 0).any() or not (probability >= LEAST_PROBABILITY / 10).all():
            yield f"pairs_{number}", "it has pairs that the run cannot have found"
        among = (register.source_of(by_model.a) == sources.index(a)) & (
            register.source_of(by_model.b) == sources.index(b)
        )
        if not np.isin(by_model[among].numbers, pairs.numbers).all():
            yield f"pairs_{number}", "it lacks pairs that the tables links and candidates have"
