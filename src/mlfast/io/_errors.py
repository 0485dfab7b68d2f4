"""What readers say when they refuse a file, and the limits past which they do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from mlfast._messages import Message

MAX_ROWS = 2_000_000_000
MAX_LABELS = 100_000_000
MAX_CELLS = 20_000_000_000
MAX_LINE_BYTES = 256 << 20
MAX_LINE_CELLS = 2_000_000
MAX_NESTING = 100


class BadFile(Exception):
    """A fault in a file. `naming` turns it into the `ValueError` that callers see."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@contextmanager
def naming(path: str, role: str | None = None) -> Iterator[None]:
    """Put the file's name and the line in front of a fault, and tie its options to the file."""
    try:
        yield
    except BadFile as fault:
        where = path if fault.line is None else f"{path}, line {fault.line}"
        raise ValueError(Message(f"{where}: {fault}", role)) from None


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report whatever another library's decoder raises as damage to the file."""
    try:
        yield
    except (BadFile, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = show(str(error).strip() or type(error).__name__, 200)
        raise BadFile(f"this is not a readable {kind} file ({cause}). Save it again.") from None


def check_shape(n_rows: int, n_labels: int, *, dense: bool, line: int | None = None) -> None:
    """Refuse a declared size before anything is allocated for it."""
    if not (0 <= n_rows <= MAX_ROWS and 0 <= n_labels <= MAX_LABELS) or (
        dense and n_rows * n_labels > MAX_CELLS
    ):
        raise BadFile(
            f"it declares {n_rows:,} x {n_labels:,} cells. The limits are {MAX_ROWS:,} rows, "
            f"{MAX_LABELS:,} labels and {MAX_CELLS:,} dense cells. Check that it is not damaged.",
            line,
        )


def check_line_cells(text: bytes, delimiters: bytes, line: int = 0) -> None:
    """Refuse a line of too many cells before it is split. `line` counts the lines above `text`."""
    start = 0
    while len(text) - start > MAX_LINE_CELLS:
        end = text.find(b"\n", start) + 1 or len(text)
        line += 1
        if end - start > MAX_LINE_CELLS and any(
            text.count(delimiter, start, end) >= MAX_LINE_CELLS for delimiter in delimiters
        ):
            raise too_many_cells(line)
        start = end


def too_many_cells(line: int | None) -> BadFile:
    """Return the refusal of a row that is too wide for a table."""
    return BadFile(
        f"a row has more cells than the limit of {MAX_LINE_CELLS:,}. Write one row per line, or "
        "save the matrix as .npy or sparse .npz.",
        line,
    )


def show(value: object, width: int = 40) -> str:
    """Quote a piece of a file: short, on one line, with control characters escaped."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    text = repr(value[: width + 1] if isinstance(value, str) else value)
    return text if len(text) <= width + 2 else f"{text[:width]}..."


def show_some(values: Iterable[object], count: int = 8) -> str:
    """Quote the first few of many."""
    shown = [show(value) for value in islice(values, count + 1)]
    return ", ".join(shown if len(shown) <= count else [*shown[:count], "..."])


def repeated(names: Iterable[str]) -> list[str]:
    """Return the names or keys that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]
