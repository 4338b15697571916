"""Where delimited text may be cut: only at a line end that is proved to lie outside quotes.

An even run of quotes changes nothing. An odd run within a cell either closes a quoted value or is stray, as
in 5'10", so what follows it is outside quotes, whatever came before. One at the start of a cell may open a
value, and leaves the matter in doubt for as long as a row can be.
"""

import codecs
import re
from pathlib import Path

from fastlink.read.stream import Share

_ODD_QUOTES = re.compile(rb'"(?<!"")(?:"")*+(?!")')
# Not within a CRLF, nor before a byte-order mark, which a reader would drop.
_LINE_END = re.compile(rb"[\r\n](?=[^\n\xef])")


def keeps_ascii(encoding: str) -> bool:
    """Whether a byte below 128 is always that character, wherever the decoding starts."""
    codec = codecs.lookup(encoding.partition(":")[0])
    if codec.name.startswith(("utf", "idna", "punycode")):
        return codec.name in ("utf-8", "utf-8-sig")
    letters = [codec.incrementaldecoder("replace").decode(bytes([byte])) for byte in range(256)]
    return all(letters) and letters[:128] == list(map(chr, range(128)))


def byte_range(path: Path, share: Share, separator: str, longest_row: int) -> range:
    """A share's whole rows. A cut that cannot be proved is left out, so the range may be empty.

    The reader must refuse a row of more than `longest_row` bytes, and the header must be in the first share.
    """
    size = path.stat().st_size

    def cut(number: int) -> int | None:
        start, stop = (size * k // share.count for k in (number, number + 1))
        if not number:
            return 0
        with path.open("rb") as file:
            file.seek(start)
            found = _row_start(file.read(min(2 * longest_row, stop - start)), separator, longest_row)
        return found and start + found

    if (first := cut(share.number)) is None:
        return range(0)
    return range(first, next(filter(None, map(cut, range(share.number + 1, share.count))), size))


def _row_start(text: bytes, separator: str, longest_row: int) -> int | None:
    """The first that is sure, in text from anywhere in a file."""
    sure_from = longest_row
    for quotes in _ODD_QUOTES.finditer(text):
        if _LINE_END.search(text, sure_from, quotes.start() + 1):
            break
        may_open = not quotes.start() or text[quotes.start() - 1] in f"{separator}\r\n".encode()
        sure_from = quotes.end() + longest_row * may_open
    end = _LINE_END.search(text, sure_from)
    return end.end() if end else None
