"""Puts the library's sentences into the terms of the command line: files and flags."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mlfast._cli.parser import flag

# Advice that has no word-for-word counterpart.
_PHRASES = {
    "pass them to evaluate as y_score, with a threshold": "give the file as SCORES, not --pred",
    "hard predictions as y_pred": "hard predictions with --pred",
    "needs y_score. Pass it": "needs SCORES. Give that file",
    "needs inverse_propensity=, from the training labels": "needs the training labels, as --train",
    "Get it from describe": "Get it from 'mlfast describe'",
    "metrics is empty. Name some keys, or pass None for all": "--metrics is empty. Name some keys",
    ", or None for all cores": "",
    "ignore=float('nan')": "--ignore nan",
    "a must be at least 0 and b above 0": "--propensity needs A at least 0 and B above 0",
    "Fit it again with confidence=True": "Fit it again with --confidence",
    "with calibrate, and save it": "with 'mlfast calibrate'",
    "Give min_precision or min_recall": "Give min_precision= or min_recall=",
    "header= (--header or --no-header)": "header= (--header) or no-header= (--no-header)",
}
_KEYWORDS = "ignore undefined ties threshold workers metrics k ci n_resamples seed labels"

_QUOTED = r"""(?<![\w=])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_BOTH_WAYS = r"[\w-]+= \(--(?P<reading>[\w-]+)\)"
_VALUE = r"(?:'(?P<word>\w+)'|(?P<number>-?[\w.]*\w))?"
_VERB = r"(?:must|has|holds|is|needs|applies|\d)"
_PLACE = r"\bat row \S+, column \d|\bat row \d|\(.*\brow \d+, column \d"


class Wording:
    """Knows which file each of the library's arguments came from, and which keywords are flags."""

    def __init__(self) -> None:
        self.arguments: dict[str, str] = {}
        self.paths: list[str] = []
        self.keywords = _KEYWORDS.split()
        self.phrases = dict(_PHRASES)

    def reword(self, text: str, reading_flags: dict[str, str] | None = None) -> str:
        """`reading_flags` replaces the flags that a reader names with those for its file."""
        for phrase in sorted(self.phrases, key=len, reverse=True):
            text = text.replace(phrase, self.phrases[phrase])

        def spell(found: re.Match[str]) -> str:
            if reading := found["reading"]:
                return (reading_flags or {}).get(reading, f"--{reading}")
            if keyword := found["keyword"] or found["subject"]:
                return f"{flag(keyword)} {found['word'] or found['number'] or ''}".rstrip()
            return self.arguments[found["argument"]] if found["argument"] else found[0]

        keywords = _any_of(self.keywords)
        patterns = [
            # Paths and quoted names come first, so that a file called y_true.csv keeps its name.
            rf"(?<![\w=])(?:{_any_of(self.paths)})(?![\w=])",
            _QUOTED,
            _BOTH_WAYS,
            rf"\b(?P<keyword>{keywords})={_VALUE}",
            rf"(?:^|(?<=\d and ))(?P<subject>{keywords})(?= {_VERB})",
            rf"(?<![\w/-])(?P<argument>{_any_of(self.arguments)})(?![\w/]|\.\w)",
        ]
        text = re.sub("|".join(patterns), spell, text)
        return f"{text} Rows and columns count from 0." if re.search(_PLACE, text) else text


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
