import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlink_kernels.key_words import FIRST, LAST, LONGEST, one_word

NAMES = st.lists(st.lists(st.text("abñЖ李", min_size=1, max_size=5), max_size=4).map(" ".join), max_size=8)
OBVIOUSLY = {
    FIRST: lambda words: words[0],
    LAST: lambda words: words[-1],
    LONGEST: lambda words: max(words, key=lambda word: (len(word), word)),
}


@given(NAMES, st.sampled_from(list(OBVIOUSLY)), st.integers(1, 6))
def test_one_word_is_what_splitting_gives(names, which, size):
    encoded = [name.encode() for name in names]
    starts = np.cumsum([0, *map(len, encoded)])
    data, ends = one_word(np.frombuffer(b"".join(encoded), np.uint8), starts, which, size)
    found = [word.tobytes().decode() for word in np.split(data, ends)[1:-1]]
    assert found == [OBVIOUSLY[which](name.split(" "))[:size] for name in names]
