"""From bytes to lines of text: encodings and line ends."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass

from unsee.errors import InputError
from unsee.messages import option
from unsee.tables.input import Input

_SNIFFED_BYTES = 4096
_MAX_LINE_CHARACTERS = 2**24
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class Text:
    """A source whose encoding is settled."""

    source: Input
    encoding: str
    is_guessed: bool = False

    @property
    def notes(self) -> list[str]:
        remedy = f"If letters look wrong, use {option('encoding')}."
        return [f"The text is not UTF-8 and was read as cp1252. {remedy}"] * self.is_guessed

    def pieces(self) -> Iterator[tuple[int, str]]:
        """Runs of whole lines with plain line feeds, each with the number of its first line."""
        line, rest = 1, ""
        for text in self.decoded():
            text = rest + text.replace("\ufeff", "").replace("\0", "")
            end = text.rfind("\n") + 1
            piece, rest = text[:end], text[end:]
            if piece:
                yield line, piece
                line += piece.count("\n")
            if len(rest) > _MAX_LINE_CHARACTERS:
                raise InputError(
                    f"Line {line} of {self.source.name} is longer than the limit of "
                    f"{_MAX_LINE_CHARACTERS:,} characters. Give a file with a line for each row."
                )
        if rest := rest.rstrip("\x1a"):
            yield line, rest + "\n"

    def decoded(self) -> Iterator[str]:
        # The five bytes that cp1252 leaves undefined stay distinct, as \x81 and the like.
        errors = "backslashreplace" if self.is_guessed else "strict"
        letters = codecs.getincrementaldecoder(self.encoding)(errors)
        decoder = io.IncrementalNewlineDecoder(letters, translate=True)
        yield from map(decoder.decode, self.source.chunks())
        yield decoder.decode(b"", final=True)


def open_text(source: Input, encoding: str | None) -> Text:
    """Settle the encoding on the whole file, whose first accent may come late."""
    start = peek(source, encoding)[:_SNIFFED_BYTES]
    if sum(char < "\t" for char in start) > max(len(start) / 20, 1):
        raise InputError(f"{source.name} holds binary data of an unknown kind. Save it as CSV.")
    encoding = encoding or _evident_encoding(source.head)
    text = Text(source, encoding or "utf-8")
    try:
        for decoded in text.decoded():
            decoded.encode()  # Some codecs let half a surrogate pair through.
    except UnicodeError:
        if encoding:
            raise _invalid(source, encoding) from None
        return Text(source, "cp1252", is_guessed=True)
    return text


def peek(source: Input, encoding: str | None) -> str:
    """The start of the text, decoded well enough to tell its format."""
    encoding = encoding or _evident_encoding(source.head) or "utf-8"
    try:
        return source.head.decode(encoding, "replace").replace("\ufeff", "")
    except LookupError:
        raise InputError(
            f"{option('encoding', encoding)} is unknown. "
            "Use a name such as utf-8, cp1251 or shift_jis."
        ) from None
    except UnicodeError:
        raise _invalid(source, encoding) from None


def _invalid(source: Input, encoding: str) -> InputError:
    return InputError(
        f"{source.name} is not valid {encoding}. Name its encoding with {option('encoding')}."
    )


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte that goes with each ASCII character.
    start = data[:_SNIFFED_BYTES]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
