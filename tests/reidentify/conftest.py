import numpy as np
import pyarrow as pa
import pytest


@pytest.fixture
def people():
    """Makes two tables of different noisy mixtures of the same traits. Equal ids are the same person."""

    def make(size=80, noise=0.03, seed=0):
        random = np.random.default_rng(seed)
        traits = random.lognormal(0, 0.5, (size, 3))
        tables = []
        for side, width in (("a", 5), ("b", 4)):
            values = traits @ (np.eye(3, width) + random.random((3, width)))
            values += random.normal(0, noise, values.shape)
            columns = {f"{side}{number}": column.round(4) for number, column in enumerate(values.T)}
            tables.append(pa.table({"id": [f"p{number}" for number in range(size)], **columns}))
        return tables

    return make
