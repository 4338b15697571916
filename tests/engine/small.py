from contextlib import contextmanager

import pytest


@contextmanager
def partitions_of(records):
    """Jobs of more records than this are partitioned, as those of millions are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlink.read.partitions.PARTITION_RECORDS", records)
        patch.setattr("fastlink.read.source.PIECE_ROWS", 1700)
        yield
