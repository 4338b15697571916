"""Single words, such as given names and surnames, compared by edits, prefixes and initials."""

from fastlink.fields.canonical import as_text
from fastlink.fields.kinds.kind import Kind, ladder
from fastlink_kernels import levels

NAME = Kind(
    levels.NAME,
    lambda values: True,
    ladder(
        ("equal", 60),
        ("edits up to 15%, words reordered, or respelt", 7),
        ("edits up to 20%", 7),
        ("edits up to 26%", 5),
        ("a prefix, a short form, or all words of the other", 4),
        ("an initial", 2),
        ("a shared word", 2),
        ("edits up to 34%, or four first letters", 3),
        ("edits up to 43%, or a contraction", 2),
        ("edits up to 50%, or three first letters", 2),
        ("the same first letter", 2),
        ("edits up to 70%", 2),
        ("different", 2),
    ),
    near=(1, 2, 3, 4, 7, 8),
    kept=9,
    alike=3,
    looser_keys=(("prefix", 3, 0.5), ("prefix", 1, 0.8)),
    read=as_text,
    is_name=True,
    is_worded=True,
)
