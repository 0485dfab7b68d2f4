"""Tables as text, Markdown, LaTeX, HTML and CSV. Whatever a cell holds stays text in each."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple


class Strong(str):
    """A cell to be shown in bold."""

    __slots__ = ()


class Figure(str):
    """A cell of formatted numbers. It is aligned to the right, and LaTeX sets its signs as math."""

    __slots__ = ()


class Best(Strong, Figure):
    """The best figure of its row."""

    __slots__ = ()


def best(cell: Any) -> Strong:
    return Best(cell) if isinstance(cell, Figure) else Strong(number(cell))


def number(value: Any) -> str:
    """Format a value for people."""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return str(value)
    return f"{value:.6f}" if value == 0 or 1e-4 <= abs(value) < 1e12 else f"{value:.3e}"


# Control characters, line breaks, what reorders text, and surrogates, which cannot be encoded.
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a row."""
    if text.isprintable():  # which spares most programs the pattern, slow to compile
        return text
    return re.sub(_UNPRINTABLE, lambda found: found[0].encode("unicode_escape").decode(), text)


def escape_html(text: str) -> str:
    import html

    return html.escape(printable(text))


def escape_markdown(text: str) -> str:
    # An underscore inside a word is not markup, which keeps keys readable.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: "{" + char + "}" for char in "[]*"}  # these could continue the \\ before them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_LATEX_SIGNS = _LATEX | str.maketrans({"-": "$-$", "<": "$<$", "±": r"$\pm$"})


def escape_latex(text: str) -> str:
    return printable(text).translate(_LATEX_SIGNS if isinstance(text, Figure) else _LATEX)


def escape_spreadsheet(text: str) -> str:
    """Keep a spreadsheet from reading text as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _escaped(row: Sequence[Any], escape: Callable[[str], str], bold: str) -> list[str]:
    return [bold % escape(c) if isinstance(c, Strong) else escape(number(c)) for c in row]


class Table(NamedTuple):
    """Cells that are text or numbers. `groups` gives each row a heading to stand under."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    groups: Sequence[str] | None = None

    def _sections(self) -> Iterator[tuple[str, list[Sequence[Any]]]]:
        titled = zip(self.groups or [""] * len(self.rows), self.rows, strict=True)
        for title, pairs in groupby(titled, key=lambda pair: pair[0]):
            yield title, [row for _, row in pairs]

    def _right(self) -> list[bool]:
        """Tell which columns are aligned to the right: all but the first and those of words."""
        first = self.rows[0] if self.rows else self.header
        return [
            isinstance(heading, Figure)
            or isinstance(cell, Figure)
            or (i > 0 and not str(cell)[:1].isalpha())
            or cell != cell
            for i, (heading, cell) in enumerate(zip(self.header, first, strict=True))
        ]

    def text(self) -> str:
        starred = {i for row in self.rows for i, cell in enumerate(row) if isinstance(cell, Strong)}

        def cells(row: Sequence[Any], indent: str = "") -> list[str]:
            texts = [printable(number(cell)) for cell in row]
            for i in starred:
                texts[i] += "*" if isinstance(row[i], Strong) else " "
            return [indent + texts[0], *texts[1:]]

        lines: list[list[str]] = [cells(self.header)]
        for title, rows in self._sections():
            lines += [[printable(title)]] if title else []
            lines += [cells(row, "  " if title else "") for row in rows]
        full = [line for line in lines if len(line) == len(self.header)]
        widths, right = [max(map(len, column)) for column in zip(*full, strict=True)], self._right()
        return "\n".join(
            "  ".join(
                cell.rjust(widths[i]) if right[i] else cell.ljust(widths[i])
                for i, cell in enumerate(line)
            ).rstrip()
            for line in lines
        )

    def markdown(self) -> str:
        def line(row: Sequence[Any]) -> str:
            texts = _escaped(row, escape_markdown, "**%s**")
            return f"| {' | '.join(texts)} |"

        lines = [line(self.header), line(["--:" if right else ":--" for right in self._right()])]
        for title, rows in self._sections():
            lines += [line([Strong(title)] + [""] * (len(self.header) - 1))] if title else []
            lines += map(line, rows)
        return "\n".join(lines)

    def latex(self) -> str:
        def line(row: Sequence[Any]) -> str:
            return " & ".join(_escaped(row, escape_latex, r"\textbf{%s}")) + r" \\"

        columns = "".join("r" if right else "l" for right in self._right())
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(self.header)]
        for title, rows in self._sections():
            lines.append(r"\hline")
            if title:
                heading = rf"\textit{{{escape_latex(title)}}}"
                lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{{heading}}} \\")
            lines += map(line, rows)
        return "\n".join([*lines, r"\hline", r"\end{tabular}"])

    def html(self) -> str:
        aligned = [f' style="text-align:{"right" if right else "left"}"' for right in self._right()]

        def line(row: Sequence[Any], tag: str = "td") -> str:
            texts = _escaped(row, escape_html, "<b>%s</b>")
            cells = (f"<{tag}{aligned[i]}>{text}</{tag}>" for i, text in enumerate(texts))
            return f"<tr>{''.join(cells)}</tr>"

        lines = ["<table>", f"<thead>{line(self.header, 'th')}</thead>"]
        for title, rows in self._sections():
            lines.append("<tbody>")
            if title:
                span = f'colspan="{len(self.header)}"{aligned[0]}'
                lines.append(f"<tr><th {span}>{escape_html(title)}</th></tr>")
            lines += [*map(line, rows), "</tbody>"]
        return "\n".join([*lines, "</table>"])

    def csv(self) -> str:
        """Return every digit of the numbers, and an empty cell for NaN."""
        import csv

        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            [escape_spreadsheet(c) if isinstance(c, str) else c if c == c else "" for c in row]
            for row in (self.header, *self.rows)
        )
        return out.getvalue().removesuffix("\n")


def with_notes(tables: Sequence[Table], notes: Sequence[str], form: str) -> str:
    """Render tables and their notes as "text", "markdown", "latex" or "html"."""
    parts = [getattr(table, form)() for table in tables]
    if notes and form == "html":
        parts.append("\n".join(["<ul>", *(f"<li>{escape_html(n)}</li>" for n in notes), "</ul>"]))
    elif notes and form == "text":
        import textwrap

        wrapper = textwrap.TextWrapper(88, initial_indent="- ", subsequent_indent="  ")
        parts.append("\n".join(wrapper.fill(printable(note)) for note in notes))
    elif notes:
        lines = (
            f"% {printable(n)}" if form == "latex" else f"- {escape_markdown(n)}" for n in notes
        )
        parts.append("\n".join(lines))
    return "\n\n".join(parts)
