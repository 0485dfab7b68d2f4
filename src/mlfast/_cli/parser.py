"""The argument parser, and the kinds of value that flags take."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from mlfast._definitions.table import lookup

T = TypeVar("T")

LEVEL = 0.95  # of --ci

_NUMBER = r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|\.\d+(e[-+]?\d+)?|inf(inity)?|nan)"
is_numbers = re.compile(rf"\s*{_NUMBER}([\s,]+{_NUMBER})*[\s,]*", re.IGNORECASE).fullmatch

# How to tell a further item of a flag's list from a file's name.
_LISTS: dict[str, Callable[[str], object]] = {
    "-k": is_numbers,
    "--threshold": is_numbers,
    "--propensity": is_numbers,
    "--metrics": lambda word: all(lookup(at_depths(key, [1])[0]) for key in items(word)),
}


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are one line, like any other mistake."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation would stop working on the day that a similar flag is added.
        super().__init__(
            **options, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter
        )

    def error(self, message: str) -> NoReturn:
        message = message.removeprefix("argument ")
        if unknown := re.match(r"unrecognized arguments:.*? (--[\w-]+)", message):
            from difflib import get_close_matches

            for nearest in get_close_matches(unknown[1], flags_of(self), n=1, cutoff=0.75):
                message = f"there is no flag {unknown[1]}; the nearest is {nearest}"
        raise ValueError(f"{message}. See '{self.prog} --help'.")


def flags_of(parser: argparse.ArgumentParser) -> list[str]:
    return [known for action in parser._actions for known in action.option_strings]


def joined(words: Sequence[str]) -> list[str]:
    """Settle which words are a flag's values where argparse would guess wrongly.

    It takes -1e-3 for a flag, the 3 of "-k 1 3" for a file, and a file after --ci for a level.
    """
    result: list[str] = []
    for place, word in enumerate(words):
        if word == "--":
            return [*result, *words[place:]]
        last, has_value, _ = result[-1].partition("=") if result else ("", "", "")
        is_value = is_numbers(word) if word.startswith("-") else last in _LISTS
        if is_value and not has_value and re.fullmatch("--?[a-z][a-z-]*", last):
            result[-1] += f"={word}"
        elif has_value and last in _LISTS and _LISTS[last](word) and not os.path.exists(word):
            result[-1] += f",{word}"
        elif last == "--ci" and not has_value and not is_numbers(word) and os.path.exists(word):
            result[-1:] = [f"--ci={LEVEL}", word]
        else:
            result.append(word)
    return result


def flag(name: str) -> str:
    """Return the flag for one of the library's keywords."""
    return {"k": "-k", "n_resamples": "--resamples"}.get(name, "--" + name.replace("_", "-"))


def items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def at_depths(key: str, depths: Sequence[int]) -> list[str]:
    """Spell out a key such as ndcg@k, which stands for each depth."""
    return [f"{key[:-1]}{k}" for k in depths] if key.endswith(("@k", "@K")) else [key]


def _value(convert: Callable[[str], T], expected: str) -> Callable[[str], T]:
    def checked(text: str) -> T:
        try:
            return convert(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None

    return checked


def _tolerance(item: str) -> tuple[str, float]:
    key, _, amount = item.rpartition("=")
    return key, float(amount)


def _direction(item: str) -> tuple[str, str]:
    key, way = item.rsplit("=", 1)
    return key, way


tolerances = _value(lambda text: list(map(_tolerance, text.split(","))), "KEY=AMOUNT or a number")
directions = _value(lambda text: list(map(_direction, text.split(","))), "KEY=higher or KEY=lower")
number = _value(float, "a number")
whole = _value(int, "a whole number")
numbers = _value(lambda text: [float(item) for item in items(text)], "numbers")
wholes = _value(lambda text: [int(item) for item in items(text)], "whole numbers, such as 1,3,5")
mark = _value(lambda text: int(text) if text.lstrip("-").isdigit() else float(text), "a number")
undefined = _value(
    lambda text: text if text in ("skip", "raise") else float(text), "skip, raise or a number"
)
