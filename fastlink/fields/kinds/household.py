"""The two kinds that --household brings: the numbers of homes, and the evidence of their members."""

from fastlink.fields.canonical import as_text
from fastlink.fields.kinds.kind import Kind, ladder
from fastlink.fields.reading import Reading
from fastlink.fields.samples import Understanding
from fastlink_kernels import levels

# Each file has its own numbers, so they are never compared.
HOUSEHOLD = Kind(
    levels.CATEGORY,
    lambda values: False,
    {},
    read=lambda field, samples: Understanding.alike(Reading("label", field.missing)),
    is_of_people=False,
)


# No input column is of this kind; see fastlink.fields.households for its levels.
HOUSEMATES = Kind(
    levels.CATEGORY,
    lambda values: False,
    ladder(
        ("several housemates link these households", 40),
        ("one housemate links these households", 32),
        ("a housemate may link these households", 3),
        ("no housemate is linked", 10),
        ("one's housemates are linked to another household", 10),
        ("the housemates of both are linked to other households", 5),
    ),
    read=as_text,
    is_of_people=False,
    may_be_swapped=False,
)
