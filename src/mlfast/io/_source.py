"""A file's bytes: decompressed, and for text, as blocks of whole UTF-8 lines."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from typing import Any, BinaryIO

from mlfast.io._errors import MAX_LINE_BYTES, BadFile, decoding

BLOCK_BYTES = 1 << 18  # stays in the L2 cache through the scans that precede parsing
HEAD_LINES = 30

_CODECS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    ".xz": (rb"\xfd7zXZ\x00", lzma.open),
}
# UTF-32 comes first, since its mark starts with that of UTF-16.
_WIDE_ENCODINGS = {
    "utf-32": rb"\xff\xfe\x00\x00|\x00\x00\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"([^\x00]\x00){2}",
    "utf-16-be": rb"(\x00[^\x00]){2}",
}


def split_name(path: str) -> tuple[str, str]:
    """Return a path's stem and its suffix in lower case, less any compression suffix."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() in _CODECS:
        stem, suffix = os.path.splitext(stem)
    return stem, suffix.lower()


class Source:
    """An open file, read once from start to end, so that a pipe will do.

    Attributes
    ----------
    suffix : str
        As `split_name` gives it.
    size : int
        The bytes on disk, or 0 for a pipe.
    start : bytes
        The first bytes after decompression.
    """

    def __init__(self, path: str, raw: io.BufferedReader, report: Callable[[], object]) -> None:
        self.path = path
        _, self.suffix = split_name(path)
        self._report = report
        self._stream: BinaryIO = raw
        self._codec = ""
        magic = raw.peek(10)
        for name, (signature, opener) in _CODECS.items():
            if re.match(signature, magic):
                self._codec, self._stream = name, opener(raw)
        self.is_plain = not self._codec and raw.seekable()
        self.size = os.fstat(raw.fileno()).st_size
        self.start = self._read(1024)
        self._unread = self._blocks()

    def binary(self) -> BinaryIO:
        """Return the whole content as a stream that can seek."""
        if self.is_plain:
            self._stream.seek(0)
            return self._stream
        copy = io.BytesIO()
        copy.writelines(self._chunks())
        copy.seek(0)
        return copy

    @cached_property
    def head(self) -> bytes:
        """The first lines of text, enough to tell its layout. `blocks` still yields them."""
        taken: list[bytes] = []
        n_lines = n_bytes = 0
        for block in self._unread:
            taken.append(block)
            n_lines += block.count(b"\n")
            n_bytes += len(block)
            if n_lines >= HEAD_LINES and n_bytes >= 4 * BLOCK_BYTES:
                break
        return b"".join(taken)

    def blocks(self, skip: int = 0) -> Iterator[bytes]:
        """Yield the text, less `skip` lines of its head. Every line ends in a line feed."""
        return filter(None, chain([self.head.split(b"\n", skip)[-1]], self._unread))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number."""
        return enumerate(chain.from_iterable(map(split_lines, self.blocks())), 1)

    def _read(self, size: int) -> bytes:
        if not self._codec:
            return self._stream.read(size)
        with decoding(self._codec):
            return self._stream.read(size)

    def _chunks(self) -> Iterator[bytes]:
        yield self.start
        while chunk := self._read(BLOCK_BYTES):
            self._report()
            yield chunk

    def _narrow_chunks(self) -> Iterator[bytes]:
        for encoding, signature in _WIDE_ENCODINGS.items():
            if re.match(signature, self.start):
                with decoding(encoding.upper()):
                    yield from map(str.encode, codecs.iterdecode(self._chunks(), encoding))
                return
        yield from self._chunks()

    def _blocks(self) -> Iterator[bytes]:
        held: list[bytes | memoryview] = []
        n_held = 0
        after_return = False
        for chunk in self._narrow_chunks():
            if b"\0" in chunk:
                raise BadFile(
                    "it holds NUL bytes, so it is damaged or in a binary format that mlfast does "
                    "not read. Save it as CSV or .npy."
                )
            if after_return:
                chunk = chunk.removeprefix(b"\n")
            after_return = chunk.endswith(b"\r")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = chunk.rfind(b"\n") + 1
            if n_held + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
                raise BadFile(
                    f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB. "
                    "Write one row per line."
                )
            if end:
                yield _as_utf8(b"".join([*held, memoryview(chunk)[:end]]))
                held, n_held = [], 0
            held.append(chunk[end:])
            n_held += len(chunk) - end
        # DOS programs end a file with Ctrl-Z.
        if last := b"".join(held).removesuffix(b"\x1a"):
            yield _as_utf8(last + b"\n")


def split_lines(block: bytes) -> list[str]:
    """Split at line feeds alone: `str.splitlines` would also split inside a text cell."""
    return block.decode().split("\n")[:-1]


def _as_utf8(block: bytes) -> bytes:
    if block.isascii():
        return block
    # Files that were joined keep a byte order mark at each seam.
    block = block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    try:
        block.decode()
    except UnicodeDecodeError:
        return "\n".join(map(_decode_line, block.split(b"\n"))).encode()
    return block


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        # The five bytes that Windows-1252 lacks stay distinct, and so do names that hold them.
        return line.decode("cp1252", errors="backslashreplace")


@contextmanager
def open_source(path: str, progress: bool = False) -> Iterator[Source]:
    """Open a file. With `progress`, a read that takes over a second shows a bar."""
    with open(path, "rb") as raw, ExitStack() as stack:
        if not (progress and raw.seekable()):
            yield Source(path, raw, lambda: None)
            return
        from tqdm import tqdm

        size = os.fstat(raw.fileno()).st_size
        bar = tqdm(desc="Reading", total=size, unit="B", unit_scale=True, delay=1, leave=False)
        stack.enter_context(bar)
        yield Source(path, raw, lambda: bar.update(raw.tell() - bar.n))
