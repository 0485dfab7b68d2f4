"""An evaluator's arrays as plain data, which JSON and `torch.save` both take."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfast._curves.exact import UNSTORED_NEGATIVES
from mlfast._engine.passes import Sketch
from mlfast._engine.sums import GroupArrays, GroupSums, Scatter
from mlfast._evaluation.batches import Batches
from mlfast._evaluation.layout import InputLayout
from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._inputs.scores import Scores
from mlfast._inputs.source import Rows
from mlfast._kernels import Array
from mlfast._metrics.confusion import TRUE_NEGATIVES

MOST_DENSE_LABELS = 1 << 16  # with more, sums that are still lists of entries are stored as such


def checksum(data: Any, running: int = 0) -> int:
    """Return a CRC-32 of plain data that ignores key order, and how whole numbers are spelled."""
    if isinstance(data, Mapping):
        data = sorted(data.items())
    if isinstance(data, list | tuple):
        for item in data:
            running = checksum(item, running)
        return zlib.crc32(b";", running)
    text = data if isinstance(data, str) else repr(data if data is None else float(data))
    return zlib.crc32(text.encode(errors="surrogatepass"), running)


def pack(array: Array | None) -> dict[str, Any] | None:
    if array is None:
        return None
    little = array.astype(array.dtype.newbyteorder("<"), copy=False)
    data = base64.b64encode(little.tobytes()).decode()
    return {"dtype": little.dtype.str, "shape": list(array.shape), "data": data}


def unpack(packed: Mapping[str, Any], *dtypes: str) -> Array:
    if packed["dtype"] not in dtypes:
        raise ValueError(f"an array has dtype {packed['dtype']}")
    array = np.frombuffer(base64.b64decode(packed["data"]), packed["dtype"])
    return array.reshape(packed["shape"]).astype(array.dtype.newbyteorder("="))


def pack_batches(batches: Batches | None, group_values: list[Any]) -> dict[str, Any]:
    """Return the members of a state that follow its options, "entries" and "groups" if used."""
    if batches is None:
        return {
            "layout": None,
            "keys": None,
            "notes": [],
            "sums": {},
            "blocks": [],
            "histograms": [],
        }
    (request, layout, plan), groups = batches.reporter, batches.first.groups
    sums = batches.first.sums
    entries = sums.entries if plan.labels.n_labels > MOST_DENSE_LABELS else {}
    arrays = sums.arrays if entries else sums.on(plan.labels)
    state: dict[str, Any] = {
        "layout": _pack_layout(layout),
        "keys": [metric.key for metric in request.metrics_for(layout)],
        "notes": list(batches.notes),
        "sums": {name: pack(part) for name, part in arrays.items()},
        "blocks": list(map(_pack_block, batches.blocks)),
        "histograms": list(map(_pack_sketch, batches.sketches.get(None, ()))),
    }
    if entries:
        state["entries"] = {n: _pack_scatter(Scatter.concatenate(p)) for n, p in entries.items()}
    if groups is not None:
        state["groups"] = {
            "values": group_values,
            "arrays": {n: pack(part[: len(group_values)]) for n, part in groups.arrays.items()},
            "entries": {n: _pack_scatter(groups.sorted_entries(n)) for n in list(groups.entries)},
            "of_blocks": [pack(block.groups) for block in batches.blocks],
            "histograms": [
                list(map(_pack_sketch, batches.sketches.get(value, ()))) for value in groups.numbers
            ],
        }
    return state


def unpack_batches(state: Mapping[str, Any], group_values: list[Any], batches: Batches) -> None:
    """Fill new `batches` from a state."""
    first, n_labels = batches.first, batches.reporter.plan.labels.n_labels
    batches.notes = dict.fromkeys(state["notes"])
    first.sums.arrays = {name: unpack(part, "<f8") for name, part in state["sums"].items()}
    for name, packed in state.get("entries", {}).items():
        first.sums.add(name, _unpack_scatter(packed, 1))
    if state["format_version"] == 1:
        for complement in (TRUE_NEGATIVES, UNSTORED_NEGATIVES):
            complement.upgrade(first.sums.arrays)
    batches.blocks = [_unpack_block(block, n_labels) for block in state["blocks"]]
    first.dense = any(block.scores.stored is None for block in batches.blocks)
    sketches = {None: state["histograms"]}
    if first.groups is not None:
        stored = state["groups"]
        _unpack_group_sums(stored, group_values, first.groups)
        for block, packed in zip(batches.blocks, stored["of_blocks"], strict=True):
            block.groups = codes = unpack(packed, "<i8")
            _expect(codes.shape == (block.n_rows,) and _within(codes, len(group_values)))
        sketches |= zip(group_values, stored["histograms"], strict=True)
    for rows, parts in sketches.items():
        for sketch, packed in zip(batches.sketches_of(rows) if parts else (), parts, strict=True):
            arrays = {
                n: unpack(a, "<u8", "<i8", "<f8")
                for n, a in packed.items()
                if isinstance(a, Mapping)
            }
            sketch.set_state(packed | arrays)


def _pack_sketch(sketch: Sketch) -> dict[str, Any]:
    state = sketch.get_state()
    return state | {name: pack(a) for name, a in state.items() if isinstance(a, np.ndarray)}


def _pack_scatter(part: Scatter) -> dict[str, Any]:
    amounts = list(map(pack, part.amounts))
    return {"shape": list(part.shape), "places": pack(part.places), "amounts": amounts}


def _unpack_scatter(packed: Mapping[str, Any], n_groups: int) -> Scatter:
    amounts = tuple(part and unpack(part, "<f8") for part in packed["amounts"])
    part = Scatter(tuple(packed["shape"]), unpack(packed["places"], "<i8"), amounts)
    _expect(len(amounts) == 1 or len(amounts) * part.shape[-1] == part.size)
    _expect(all(own is None or own.shape == part.places.shape for own in amounts))
    _expect(_within(part.places, n_groups * part.size))
    _expect(part.spans_components or _within(part.places % part.size, part.shape[-1]))
    return part


def _unpack_group_sums(stored: Mapping[str, Any], values: list[Any], sums: GroupSums) -> None:
    numbers = sums.number(values)
    for name, packed in stored["arrays"].items():
        sums.add(name, GroupArrays(numbers, unpack(packed, "<f8")))
    for name, packed in stored["entries"].items():
        sums.add(name, _unpack_scatter(packed, len(values)))


def _pack_layout(layout: InputLayout) -> dict[str, Any]:
    names = list(layout.label_names or ())
    return layout._asdict() | {"label_names": names, "aliases": list(map(list, layout.aliases))}


def unpack_layout(stored: Mapping[str, Any]) -> InputLayout:
    layout = InputLayout(**stored)
    names = tuple(layout.label_names or ()) or None
    return layout._replace(label_names=names, aliases=tuple(map(tuple, layout.aliases)))


def _pack_block(block: Block) -> dict[str, Any]:
    def cells(listed: ListCells | None) -> Any:
        return listed and {"starts": pack(listed.starts), "columns": pack(listed.columns)}

    return {
        "relevant": cells(block.truth.as_lists()),
        "stored": cells(block.scores.stored),
        "scores": pack(block.scores.values),
        "weights": pack(block.weights),
    }


def _unpack_block(packed: Mapping[str, Any], n_labels: int) -> Block:
    """Rebuild a block, checking all that kernels use as an index."""

    def cells(listed: Mapping[str, Any]) -> ListCells:
        starts, columns = unpack(listed["starts"], "<i8"), unpack(listed["columns"], "<i8")
        _expect(len(starts) > 1 and starts[0] == 0 and (np.diff(starts) >= 0).all())
        _expect(columns.shape == (starts[-1],) and _within(columns, n_labels))
        return ListCells(starts, columns, n_labels)

    truth = cells(packed["relevant"])
    stored = packed["stored"] and cells(packed["stored"])
    values = unpack(packed["scores"], "<f4", "<f8")
    weights = packed["weights"] and unpack(packed["weights"], "<f8")
    n_rows = len(truth.starts) - 1
    _expect(values.shape == (stored.total if stored else n_rows * n_labels,))
    _expect(stored is None or len(stored.starts) == n_rows + 1)
    _expect(weights is None or weights.shape == (n_rows,))
    return Block(Rows(0, n_rows), truth, None, weights, Scores(values, n_labels, stored))


def _within(indices: Array, size: int) -> bool:
    return bool(((indices >= 0) & (indices < size)).all())


def _expect(holds: Any) -> None:
    if not holds:
        raise ValueError("its arrays do not fit together")
