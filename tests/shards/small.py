from contextlib import contextmanager

import pytest


@contextmanager
def shards_of(records):
    """Jobs of more records than this are sharded, as those of millions are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlink.shards.opening.SHARD_RECORDS", records)
        patch.setattr("fastlink.read.source.PIECE_ROWS", 1700)
        yield
