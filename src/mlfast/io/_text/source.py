"""The first stage of a read: a file's bytes, unpacked, and its text as blocks of UTF-8 lines."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from typing import IO, Any

from mlfast._messages import option
from mlfast.io._errors import MAX_LINE_BYTES, BadFile, check_line_cells, decoding, show, show_some

BLOCK_BYTES = 1 << 18  # stays in the L2 cache through the scans that precede parsing
HEAD_LINES = 30
HEAD_BYTES = 64 << 20  # of long lines, fewer than HEAD_LINES will do
ZIP_SIGNATURE = rb"PK(\x03\x04|\x05\x06)"

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CODECS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    ".xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_CONTROL_Z = b"\x1a"  # with which DOS programs end a file
_NOT_TEXT = (
    "it is damaged, or in a binary format that mlfast does not read. Save it as CSV or .npy; or, "
    f"if it is text, give {option('encoding')}."
)


def split_name(path: str) -> tuple[str, str]:
    """Return a path's stem and its suffix in lower case, less any compression suffix."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() in (*_CODECS, ".zip"):
        stem, suffix = os.path.splitext(stem)
    return stem, suffix.lower()


class OpenFile:
    """An open file, read once from start to end, so that a pipe will do.

    Attributes
    ----------
    suffix : str
        As `split_name` gives it.
    size : int
        The bytes on disk, or 0 if they are not known.
    start : bytes
        The first bytes after decompression.
    encoding : str or None
        The one that was given or, once text that is not ASCII was read, the one that was found.
    """

    def __init__(
        self,
        path: str,
        stream: IO[bytes],
        *,
        size: int = 0,
        packing: str = "",
        encoding: str | None = None,
        report: Callable[[], object] = lambda: None,
    ) -> None:
        self.path = path
        _, self.suffix = split_name(path)
        self.size = size
        self.is_plain = not packing and stream.seekable()
        self.encoding = encoding
        self._stream = stream
        self._packing = packing
        self._report = report
        self.start = self._read(1024)
        self._unread = self._blocks()

    def binary(self) -> IO[bytes]:
        """Return the whole content as a stream that can seek."""
        if not self.is_plain and not isinstance(self._stream, io.BytesIO):
            copy = io.BytesIO()
            copy.writelines(self.chunks())
            self._stream = copy
        self._stream.seek(0)
        return self._stream

    def chunks(self) -> Iterator[bytes]:
        """Yield the bytes, after decompression."""
        yield self.start
        while chunk := self._read(BLOCK_BYTES):
            self._report()
            yield chunk

    @cached_property
    def head(self) -> bytes:
        """The first lines of text, enough to tell its layout. `blocks` still yields them."""
        taken: list[bytes] = []
        n_lines = n_bytes = 0
        for block in self._unread:
            taken.append(block)
            n_lines += block.count(b"\n")
            n_bytes += len(block)
            if n_bytes >= (4 * BLOCK_BYTES if n_lines >= HEAD_LINES else HEAD_BYTES):
                break
        return b"".join(taken)

    def blocks(self, skip: int = 0) -> Iterator[bytes]:
        """Yield the text, less `skip` lines of its head. Every line ends in a line feed."""
        return filter(None, chain([self.head.split(b"\n", skip)[-1]], self._unread))

    def lines(self, delimiters: bytes = b",") -> Iterator[tuple[int, str]]:
        """Yield each line with its number, unless these delimiters give it too many cells."""
        n_lines = 0
        for block in self.blocks():
            check_line_cells(block, delimiters, n_lines)
            lines = split_lines(block)
            yield from enumerate(lines, n_lines + 1)
            n_lines += len(lines)

    def _read(self, size: int) -> bytes:
        if not self._packing:
            return self._stream.read(size)
        with decoding(self._packing):
            return self._stream.read(size)

    def _utf8_chunks(self) -> Iterator[bytes]:
        chunks, errors = self.chunks(), "strict"
        if self.encoding is None:
            # ASCII needs no decoding, and the first accent may come anywhere. To show chardet the
            # whole file would hold it in memory, and double the time of every clean read.
            for chunk in chunks:
                if b"\0" in chunk or not chunk.isascii():
                    break
                yield chunk
            else:
                return
            import chardet

            sample = chunk + next(chunks, b"")
            chunks = chain([sample], chunks)
            self.encoding = chardet.detect(
                sample.removesuffix(_CONTROL_Z), max_bytes=len(sample), include_encodings=_ENCODINGS
            )["encoding"]
            if self.encoding == "Windows-1252":  # bytes that it lacks keep their names distinct
                errors = "backslashreplace"
        if self.encoding is None:
            raise BadFile(_NOT_TEXT)
        self.encoding = codecs.lookup(self.encoding).name
        try:
            yield from map(str.encode, codecs.iterdecode(chunks, self.encoding, errors))
        except UnicodeError as error:
            cause = getattr(error, "reason", error)
            raise BadFile(
                f"it is not {self.encoding} text ({cause}). Give {option('encoding')} the right "
                "name, such as cp1252."
            ) from None

    def _blocks(self) -> Iterator[bytes]:
        held: list[bytes | memoryview] = []
        n_held = 0
        after_return = False
        for chunk in self._utf8_chunks():
            if b"\0" in chunk:
                raise BadFile(f"it holds NUL characters, so {_NOT_TEXT}")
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
                block, held, n_held = b"".join([*held, memoryview(chunk)[:end]]), [], 0
                yield _without_boms(block)
            held.append(chunk[end:])
            n_held += len(chunk) - end
        if last := b"".join(held).removesuffix(_CONTROL_Z):
            yield _without_boms(last + b"\n")


def _without_boms(block: bytes) -> bytes:
    """Remove the invisible character that each of several joined files starts with."""
    mark = "\ufeff".encode()
    if mark[:1] not in block:  # one byte is found much faster than several
        return block
    return block.removeprefix(mark).replace(b"\n" + mark, b"\n")


def split_lines(block: bytes) -> list[str]:
    """Split at line feeds alone: `str.splitlines` would also split inside a text cell."""
    return block.decode().split("\n")[:-1]


@contextmanager
def open_file(
    path: str, *, encoding: str | None = None, member: str | None = None, progress: bool = False
) -> Iterator[OpenFile]:
    """Open a file, or the one in a ZIP archive. With `progress`, a long read shows a bar."""
    with open(path, "rb") as raw, ExitStack() as stack:
        size = os.fstat(raw.fileno()).st_size
        shared: dict[str, Any] = {"size": size, "encoding": encoding}
        if progress and raw.seekable():
            from tqdm import tqdm

            bar = tqdm(desc="Reading", total=size, unit="B", unit_scale=True, delay=1, leave=False)
            stack.enter_context(bar)
            shared["report"] = lambda: bar.update(raw.tell() - bar.n)
        stream: IO[bytes] = raw
        packing = ""
        for name, (signature, opener) in _CODECS.items():
            if re.match(signature, raw.peek(10)):
                packing, stream = name, opener(raw)
                break
        source = OpenFile(path, stream, packing=packing, **shared)
        if re.match(ZIP_SIGNATURE, source.start):
            with decoding(".zip"):
                archive = stack.enter_context(zipfile.ZipFile(source.binary()))
                if inner := _choose_member(archive, member, source.suffix):
                    stream = stack.enter_context(archive.open(inner))
                    source = OpenFile(path, stream, packing=".zip", **shared)
                    source.suffix = split_name(inner)[1]
        yield source


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Tell whether an archive is an Excel workbook."""
    return "xl/workbook.xml" in archive.namelist()


def _choose_member(archive: zipfile.ZipFile, member: str | None, suffix: str) -> str | None:
    """Return the file to read, or None if the archive is itself a workbook or a .npz file."""
    # macOS adds a hidden companion to each file.
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not os.path.basename(name).startswith(".")
    ]
    if is_workbook(archive) or suffix == ".npz" or all(name.endswith(".npy") for name in names):
        return None
    if any(name.endswith("data.pkl") for name in names):
        raise BadFile("it is a PyTorch file, and loading one can run code. Save it as .npy.")
    chosen = [name for name in names if member in (name, os.path.basename(name))]
    if len(chosen) == 1 or len(names) == 1:
        return (chosen or names)[0]
    cause = "it holds several files" if member is None else f"it has no one file {show(member)}"
    raise BadFile(f"{cause}. Choose with {option('variable')} from {show_some(names, 30)}.")
