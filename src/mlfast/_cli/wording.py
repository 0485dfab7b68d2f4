"""Puts the library's messages into the terms of the command line: files and flags.

A `Message` carries its options as data. Other text is left as it is, but for the exact names of
the library's arguments and the few pieces of advice that are listed here.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Collection, Iterator

from mlfast._cli.parser import flag
from mlfast._messages import Message, Option

# Advice that has no word-for-word counterpart.
_ADVICE = {
    "pass them to evaluate as y_score, with a threshold": "give the file as SCORES, not --pred",
    "hard predictions as y_pred": "hard predictions with --pred",
    "needs y_score. Pass it": "needs SCORES. Give that file",
    "needs inverse_propensity=, from the training labels": "needs the training labels, as --train",
    "Get it from describe": "Get it from 'mlfast describe'",
    "Name some keys, or pass None for all": "Name some keys",
    ", or None for all cores": "",
    "ignore=float('nan')": "--ignore nan",
    "a must be at least 0 and b above 0": "--propensity needs A at least 0 and B above 0",
    "with calibrate, and save it": "with 'mlfast calibrate'",
}
_PUNCTUATION = ".,:;?)"


class Wording:
    """Knows the command's flags, and which file each of the library's arguments came from."""

    def __init__(self) -> None:
        self.flags: Collection[str] = ()
        self.flag_for: Callable[[Option], str] = lambda option: flag(option.name)
        self.arguments: dict[str, str] = {}
        self.advice = dict(_ADVICE)

    def reword(self, said: object) -> str:
        """Return a note, or the text of an error or a warning."""
        if isinstance(said, BaseException) and len(said.args) == 1:
            said = said.args[0]
        if isinstance(said, Message):
            return said.spell(self._option)
        text = str(said)
        for phrase in sorted(self.advice, key=len, reverse=True):
            text = text.replace(phrase, self.advice[phrase])
        words = _words(text)
        text = " ".join(self._word(word, is_first=not at) for at, word in enumerate(words))
        return f"{text} Rows and columns count from 0." if " at row " in text else text

    def _option(self, option: Option) -> str:
        name, value = self.flag_for(option), option.value
        if (option.name, value) == ("id_column", False):
            value = "none"
        if value is None or value is True:
            return name
        return f"--no-{name[2:]}" if value is False else f"{name} {shlex.quote(str(value))}"

    def _word(self, word: str, is_first: bool) -> str:
        """Spell an argument such as y_true, min_labels or ties='best'."""
        core = word.lstrip("(").rstrip(_PUNCTUATION).removesuffix("'s")
        name, sign, value = core.partition("=")
        if core in self.arguments:
            return word.replace(core, self.arguments[core], 1)
        # A plain word such as "seed" is an argument only where a sentence would have a capital.
        if (sign or is_first or "_" in name) and name.isidentifier() and flag(name) in self.flags:
            value = "" if value == "True" else value.strip("'")
            return word.replace(core, f"{flag(name)} {value}".rstrip(), 1)
        return word


def _words(text: str) -> Iterator[str]:
    """Split at spaces, but not inside quotes: those hold the user's own names."""
    quoted: list[str] = []
    for word in text.split(" "):
        quoted.append(word)
        start, end = quoted[0].lstrip("([")[:1], word.rstrip(_PUNCTUATION + "]")[-1:]
        if start not in ("'", '"') or end == start:
            yield " ".join(quoted)
            quoted = []
    yield from quoted
