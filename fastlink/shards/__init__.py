"""A job of any size as shards that each fit in memory. A small job is one shard."""
