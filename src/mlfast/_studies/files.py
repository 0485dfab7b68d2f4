"""Finds saved reports, and tells from each path which run it holds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mlfast._files import PathLike
from mlfast._messages import Message, option
from mlfast._reporting.report import Report

_USUAL = "{data_set}/{model}/{run}.json"
_FIELD = re.compile(r"\{(data_set|model|run)\}")


def find(paths: PathLike | Iterable[PathLike]) -> tuple[list[Path], Path]:
    """Return the files, with those in any folder, and the folder that holds them all."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files: list[Path] = []
    folders = []
    for path in (Path(os.path.abspath(path)) for path in given):
        path.stat()  # names a path that does not exist
        found = sorted(path.rglob("*.json")) if path.is_dir() else [path]
        if not found:
            raise ValueError(f"{path} holds no .json file. Save each run's report there.")
        files += found
        folders.append(path if path.is_dir() else path.parent)
    if not files:
        raise ValueError("There is no report to summarize. Name files, or a folder of them.")
    return list(dict.fromkeys(files)), Path(os.path.commonpath(folders))


def read_runs(
    paths: PathLike | Iterable[PathLike], pattern: str | None
) -> dict[str, dict[str, dict[str, Report]]]:
    files, folder = find(paths)
    if pattern is None:
        pattern = _USUAL
        for file in files:
            if len(file.relative_to(folder).parts) != 3:
                raise ValueError(
                    Message(
                        f"{file} is not DATA_SET/MODEL/RUN.json within {folder}. Say how the files "
                        f"are named, as in {option('pattern', '{data_set}/{model}.json')} or "
                        f"{option('pattern', '{model}/{run}.json')}."
                    )
                )
    fields = _FIELD.findall(pattern)
    if "model" not in fields or len(set(fields)) < len(fields) or "{" in _FIELD.sub("", pattern):
        raise ValueError(
            f"pattern must hold {{model}}, and may hold {{data_set}} and {{run}}, each once; "
            f"got {pattern!r}."
        )
    places: dict[tuple[str, ...], Path] = {}
    results: dict[str, dict[str, dict[str, Report]]] = {}
    for file in files:
        names = {"data_set": folder.name, "run": "0"} | _names(file, pattern)
        data_set, model, run = place = names["data_set"], names["model"], names["run"]
        if (other := places.setdefault(place, file)) != file:
            raise ValueError(f"By the pattern {pattern!r}, {other} and {file} are the same run.")
        results.setdefault(data_set, {}).setdefault(model, {})[run] = Report.from_json(file)
    return results


def _names(file: Path, pattern: str) -> dict[str, str]:
    """Match the end of a path, with the longest names first and with the shortest."""
    readings = []
    for repeat in ("+", "+?"):
        parts = (
            f"(?P<{part}>[^/]{repeat})" if place % 2 else re.escape(part)
            for place, part in enumerate(_FIELD.split(pattern))
        )
        if not (found := re.search(f"(?:^|/){''.join(parts)}$", file.as_posix())):
            raise ValueError(f"{file} does not end as the pattern {pattern!r} does.")
        readings.append(found.groupdict())
    if readings[0] != readings[1]:
        raise ValueError(
            f"By the pattern {pattern!r}, {file} could be {readings[0]} or {readings[1]}. "
            "Keep the names in folders, or join them with something that none of them holds."
        )
    return readings[0]
