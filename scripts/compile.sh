#!/usr/bin/env bash
# Compile fastlink's kernels ahead of time, as the last step of building an image, by linking small files.
set -euo pipefail

python - <<'PYTHON'
import fastlink
from fastlink.verbs.demo.files import make_census
from fastlink.read import partitions

a, b, *_ = make_census(areas=20, duplicates=0.05)
fastlink.link(a, b, block="area", method="beta")
fastlink.reidentify(*(side.drop_null().select(["birth_day", "birth_year"])[:50] for side in (a, b)))
partitions.PARTITION_RECORDS = 4000
fastlink.link(a, b, block=["area", "surname"])
fastlink.dedupe(a, block=["area", "surname"])
PYTHON
