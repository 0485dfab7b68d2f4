"""Warnings, and messages that carry their options as data for each interface to spell."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

_MARK = "\0"  # no path holds it, and quoting escapes it


class Option(NamedTuple):
    """An option that a message names, the value it advises, and the role of the file it is for."""

    name: str
    value: str | float | None = None
    role: str | None = None


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called the library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "mlfast":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def counted(count: float, unit: str) -> str:
    return f"{int(count):,} {unit}{'' if count == 1 else 's'}"


def option(name: str, value: str | float | None = None, role: str | None = None) -> str:
    """Mark an option in the text of a `Message`."""
    import json  # slow to import, and most calls make no message

    return _MARK + json.dumps([name, value, role]) + _MARK


class Message(str):
    """The text of an error, a warning or a note, in the library's terms.

    It is made from text with `option` marks, and `role` goes to the options that have none.
    As the argument of an exception or a warning, it reaches the command with its `parts`.
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, marked: str, role: str | None = None) -> Message:
        """Take the marks out of the text."""
        import json

        parts: list[str | Option] = []
        for place, piece in enumerate(marked.split(_MARK)):
            if place % 2:
                name, value, own_role = json.loads(piece)
                parts.append(Option(name, value, own_role or role))
            else:
                parts.append(piece)
        text = "".join(part if isinstance(part, str) else _keyword(part) for part in parts)
        message = super().__new__(cls, text)
        message.parts = tuple(parts)
        return message

    def spell(self, spell_option: Callable[[Option], str]) -> str:
        """Return the text with each option spelled in another way."""
        return "".join(part if isinstance(part, str) else spell_option(part) for part in self.parts)

    @property
    def marked(self) -> str:
        """The text with its marks, to make a longer message from."""
        return self.spell(lambda named: option(*named))


def _keyword(named: Option) -> str:
    if named.value is None:
        return f"{named.name}= (--{named.name.replace('_', '-')})"
    return f"{named.name}={named.value!r}"
