"""Making users' names fit in a figure, so that they can still be told apart.

A length here is a width, in average Latin letters. A Japanese letter takes nearly two.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

#: The width of an average letter, as a share of the font's size.
LETTER_WIDTH = 0.58

# The widths of the letters of Matplotlib's font, which is wider than most that readers have.
_NARROW_LETTERS, _NARROW_WIDTH = frozenset(" !'(),-./:;I[]fijlrt|"), 0.62
_BROAD_LETTERS, _BROAD_WIDTH = frozenset("#%&+<=>@MW^mw~…"), 1.65
_CAPITAL_WIDTH = 1.2
_OTHER_WIDTH = 1.07
_JAPANESE_WIDTH = 2.0

# SVG is XML, which can't hold these.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")
# A line may end after a space or an underscore, or before a capital within a word.
_WORD = re.compile(r".+?(?:[ _]+|(?<=[a-z])(?=[A-Z])|$)")
# So many letters before the place where two names part are shown with it.
_CONTEXT = 4


def width_of(text: str) -> float:
    """Return the width of one line of text."""
    return sum(map(_width_of_letter, text))


def _width_of_letter(letter: str) -> float:
    if letter in _NARROW_LETTERS:
        return _NARROW_WIDTH
    if letter in _BROAD_LETTERS:
        return _BROAD_WIDTH
    if unicodedata.east_asian_width(letter) in ("W", "F"):
        return _JAPANESE_WIDTH
    return _CAPITAL_WIDTH if letter.isupper() else _OTHER_WIDTH


def _start(text: str, length: float) -> str:
    """Return as much of the text's start as fits."""
    width = 0.0
    for position, letter in enumerate(text):
        width += _width_of_letter(letter)
        if width > length:
            return text[:position]
    return text


def printable(name: Any, max_length: float) -> str:
    """Return a name without control characters. One that is too long loses its middle."""
    text = _CONTROL_CHARACTERS.sub(" ", str(name))
    if width_of(text) <= max_length:
        return text
    half = (max_length - _BROAD_WIDTH) / 2
    return f"{_start(text, half)}…{_start(text[::-1], half)[::-1]}"


def told_apart(names: Iterable[Any], max_length: float) -> list[str]:
    """Shorten the names that are too long, so that different ones still read differently."""
    texts = [_CONTROL_CHARACTERS.sub(" ", str(name)) for name in names]
    short = {text: printable(text, max_length) for text in texts}
    for text in _read_alike(short):
        if width_of(text) > max_length:
            short[text] = _around_difference(text, texts, max_length)
    for number, text in enumerate(_read_alike(short), start=1):
        short[text] = f"{printable(text, max_length - width_of(f' ({number})'))} ({number})"
    return [short[text] for text in texts]


def _read_alike(short: dict[str, str]) -> list[str]:
    uses = Counter(short.values())
    return [text for text, shortened in short.items() if uses[shortened] > 1]


def _letters_shared(first: str, second: str) -> int:
    """Count the letters at the start of two names that are the same."""
    for position, (letter, other_letter) in enumerate(zip(first, second, strict=False)):
        if letter != other_letter:
            return position
    return min(len(first), len(second))


def _around_difference(text: str, texts: Sequence[str], max_length: float) -> str:
    """Keep the name's start, and the place where it parts from the name that is most like it."""
    shared = max(_letters_shared(text, other) for other in texts if other != text)
    half = (max_length - 2 * _BROAD_WIDTH) / 2
    start = _start(text, half)
    # In a narrow place, the letters before the difference must leave room for it.
    context = _start(text[:shared][::-1][:_CONTEXT], half / 2)
    rest = text[shared - len(context) :]
    shown = _start(rest, half)
    return f"{start}…{shown}" + ("" if shown == rest else "…")


def wrapped(text: str, line_length: float) -> str:
    """Break a text into lines, between its words where that takes no more lines."""
    by_words, by_letters = _lines(_WORD.findall(text), line_length), _lines(text, line_length)
    fits = all(width_of(line) <= line_length for line in by_words)
    return "\n".join(by_words if fits and len(by_words) <= len(by_letters) else by_letters)


def _lines(pieces: Iterable[str], line_length: float) -> list[str]:
    lines = [""]
    for piece in pieces:
        if lines[-1] and width_of(lines[-1] + piece.rstrip()) > line_length:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def on_lines(names: Iterable[Any], line_length: float, lines: int) -> list[str]:
    """Fit each name on so many lines at most, and keep different ones apart."""
    # A line may end one broad letter short.
    max_length = lines * line_length - (lines - 1) * _JAPANESE_WIDTH
    return [wrapped(text, line_length) for text in told_apart(names, max_length)]
