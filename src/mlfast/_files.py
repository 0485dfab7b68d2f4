"""Atomic writes and versioned JSON."""

from __future__ import annotations

import json
import math
import os
import signal
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, TypeAlias

PathLike: TypeAlias = "str | os.PathLike[str]"


@contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` only once it is written in full."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device cannot be replaced, and a directory gets its usual error.
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".mlfast-{os.urandom(8).hex()}.tmp")
    try:
        with _removed_if_terminated(draft):
            with open(draft, "xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)


@contextmanager
def _removed_if_terminated(path: str) -> Iterator[None]:
    """Remove a file before SIGTERM or SIGHUP ends the process, which runs no `finally`."""

    def terminate(number: int, frame: object) -> None:
        with suppress(OSError):
            os.unlink(path)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set a handler, and a program's own handler stays.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [n for n in numbers if is_main and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, terminate)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_writer(path) as stream:
        stream.write(text.encode())


def spell_number(number: float) -> float | str:
    """Spell a float for strict JSON: itself, "nan", "inf" or "-inf". `float` reads it back."""
    return number if math.isfinite(number) else str(float(number))


def dump_json(document: Mapping[str, Any], path: PathLike | None = None) -> str:
    """Return strict JSON text, and write it atomically to `path` if one is given."""
    text = json.dumps(document, indent=2, allow_nan=False) + "\n"
    if path is not None:
        write_text(path, text)
    return text


def load_json(text: str | bytes, what: str, version: int) -> dict[str, Any]:
    """Parse a versioned document; `what` names it in errors."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what} is not valid JSON ({error}). Write it again.") from None
    check_version(document, what, version)
    return dict(document)


def check_version(document: object, what: str, version: int) -> None:
    """Refuse a document that has no `format_version`, or one newer than `version`."""
    found = document.get("format_version") if isinstance(document, Mapping) else None
    if type(found) is not int or found < 1:
        raise ValueError(f"{what} has no valid format_version, so mlfast did not write it.")
    if found > version:
        raise ValueError(
            f"{what} has format_version {found}, and this release reads up to {version}. "
            "Upgrade mlfast-metrics."
        )


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever goes wrong in taking a stored document apart into one clear error."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{what} is damaged: it lacks {error}. Write it again.") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        cause = str(error).rstrip(".")
        raise ValueError(f"{what} is damaged: {cause}. Write it again.") from None
