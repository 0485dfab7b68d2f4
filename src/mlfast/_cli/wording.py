"""Puts the library's sentences into the terms of the command line: files and flags."""

from __future__ import annotations

import re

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
    "header= (--header or --no-header)": "header= (--header) or no-header= (--no-header)",
}
_FLAGS = {
    name: "--" + name.replace("_", "-")
    for name in ("ignore", "undefined", "ties", "threshold", "workers", "metrics", "ci", "seed")
} | {"k": "-k", "n_resamples": "--resamples"}

_QUOTED = r"""(?<![\w=])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_BOTH_WAYS = r"[\w-]+= \(--(?P<reading>[\w-]+)\)"
_KEYWORD = rf"\b(?P<keyword>{'|'.join(_FLAGS)})=(?:'(?P<word>\w+)'|(?P<number>-?[\w.]*\w))?"
_SUBJECT = rf"^(?P<subject>{'|'.join(_FLAGS)})(?= (?:must|has|holds|is) )"


class Wording:
    """Knows which file each of the library's arguments came from."""

    def __init__(self) -> None:
        self.arguments: dict[str, str] = {}
        self.paths: list[str] = []
        self.phrases = dict(_PHRASES)

    def reword(self, text: str, reading_flags: dict[str, str] | None = None) -> str:
        """`reading_flags` replaces the flags that a reader names with those for its file."""
        places = re.search(r"\bat row \S+, column \d|\bat row \d|\(.*\brow \d+, column \d", text)
        for phrase in sorted(self.phrases, key=len, reverse=True):
            text = text.replace(phrase, self.phrases[phrase])

        def spell(found: re.Match[str]) -> str:
            if flag := found["reading"]:
                return (reading_flags or {}).get(flag, f"--{flag}")
            if keyword := found["keyword"] or found["subject"]:
                return f"{_FLAGS[keyword]} {found['word'] or found['number'] or ''}".rstrip()
            return self.arguments[found["argument"]] if found["argument"] else found[0]

        # Paths and quoted names come first, so that a file called y_true.csv keeps its name.
        paths = [rf"(?<![\w=]){re.escape(path)}(?![\w=])" for path in self.paths]
        arguments = (
            "|".join(map(re.escape, sorted(self.arguments, key=len, reverse=True))) or "(?!)"
        )
        argument = rf"(?<![\w/-])(?P<argument>{arguments})(?![\w/]|\.\w)"
        parts = [*sorted(paths, key=len, reverse=True), _QUOTED, _BOTH_WAYS, _KEYWORD, _SUBJECT]
        text = re.sub("|".join([*parts, argument]), spell, text)
        return f"{text} Rows and columns count from 0." if places else text
