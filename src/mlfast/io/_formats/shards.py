"""The files of a folder that holds one table, as Spark, Dask and Hugging Face write them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mlfast.io._errors import BadFile, show, show_some

_SUFFIXES = (".parquet", ".parq", ".pq", ".arrow", ".feather")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Markers, checksums, unfinished output, and what Hugging Face caches beside a saved data set.
_is_auxiliary = re.compile(r"\..*|_[^=]*|cache-\w+\.arrow").fullmatch
_numbered = re.compile(r"-[0-9]+-of-([0-9]+)\b").search


class Shard(NamedTuple):
    """A file, its name within the folder, and the values that its ``key=value`` folders give."""

    path: str
    name: str
    partition: dict[str, str | None]


def find_shards(folder: str) -> list[Shard]:
    """Return the shards in natural order, so that part.2 comes before part.10."""
    root = Path(folder)
    if (root / "_delta_log").is_dir():
        raise BadFile(
            "it is a Delta table, whose folder also keeps deleted rows. Export it as Parquet."
        )
    paths = sorted((path.relative_to(root) for path in _walk(root)), key=_natural_order)
    if not paths:
        raise BadFile("this folder holds no Parquet or Arrow files. Name a file.")
    _check_one_table(paths)
    _check_complete(paths)
    return [Shard(str(root / path), str(path), _partition(path)) for path in paths]


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if _is_auxiliary(path.name):
            continue
        if path.is_dir():
            yield from _walk(path)
        elif path.suffix.lower() in _SUFFIXES or _is_bare_parquet(path):
            yield path


def _is_bare_parquet(path: Path) -> bool:
    """Hive gives its files no suffix."""
    if path.suffix or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _natural_order(path: Path) -> list[str | int]:
    pieces = re.split("([0-9]+)", os.fspath(path))
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in path.parent.parts if "=" in name)
    return {unquote(key): None if text == _NULL_PARTITION else unquote(text) for key, text in pairs}


def _check_one_table(paths: list[Path]) -> None:
    """Shards differ only in their partition, and in the numbers or hashes in their names."""
    tables: dict[tuple[str, ...], Path] = {}
    for path in paths:
        folders = (name.partition("=")[0] for name in path.parent.parts)
        tables.setdefault((*folders, re.sub("[a-f]*[0-9].*", "", path.name)), path)
    if len(tables) > 1:
        raise BadFile(
            f"this folder holds several tables or splits: {show_some(map(str, tables.values()))}. "
            "Name one file, or a folder with only the shards of one."
        )


def _check_complete(paths: list[Path]) -> None:
    """Names such as test-00001-of-00004 say how many shards there are."""
    series: dict[Path, list[int]] = {}
    for path in paths:
        if found := _numbered(path.name):
            series.setdefault(path.parent, []).append(int(found[1]))
    for counts in series.values():
        for count in counts:
            if count != len(counts):
                raise BadFile(
                    f"names such as {show(str(paths[0]), 80)} tell of {count} shards, but it "
                    f"holds {len(counts)}. Copy all the shards of one table, and no others."
                )
