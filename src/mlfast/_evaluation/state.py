"""An evaluator's arrays as plain data, which JSON and `torch.save` both take."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfast._curves.histogram import Histograms
from mlfast._evaluation.request import Layout
from mlfast._inputs.block import Block
from mlfast._inputs.cells import ListCells
from mlfast._inputs.scores import Scores
from mlfast._inputs.source import Rows
from mlfast._kernels import Array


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


def pack_layout(layout: Layout) -> dict[str, Any]:
    names = list(layout.label_names or ())
    return layout._asdict() | {"label_names": names, "aliases": list(map(list, layout.aliases))}


def unpack_layout(stored: Mapping[str, Any]) -> Layout:
    layout = Layout(**stored)
    names = tuple(layout.label_names or ()) or None
    return layout._replace(label_names=names, aliases=tuple(map(tuple, layout.aliases)))


def pack_block(block: Block) -> dict[str, Any]:
    def cells(listed: ListCells | None) -> Any:
        return listed and {"starts": pack(listed.starts), "columns": pack(listed.columns)}

    return {
        "relevant": cells(block.truth.as_lists()),
        "stored": cells(block.scores.stored),
        "scores": pack(block.scores.values),
        "weights": pack(block.weights),
    }


def unpack_block(packed: Mapping[str, Any], n_labels: int) -> Block:
    """Rebuild a block, checking all that kernels use as an index."""

    def cells(listed: Mapping[str, Any]) -> ListCells:
        starts, columns = unpack(listed["starts"], "<i8"), unpack(listed["columns"], "<i8")
        _expect(len(starts) > 1 and starts[0] == 0 and (np.diff(starts) >= 0).all())
        _expect(columns.shape == (starts[-1],) and ((columns >= 0) & (columns < n_labels)).all())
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


def pack_histograms(histograms: Histograms) -> dict[str, Any]:
    bins, shapes = pack(histograms.bins), pack(histograms.shapes)
    return {"pooled": histograms.pooled, "bins": bins, "shapes": shapes}


def unpack_histograms(packed: Mapping[str, Any], n_labels: int) -> Histograms:
    histograms = Histograms(n_labels, packed["pooled"])
    bins, shapes = unpack(packed["bins"], "<u8"), unpack(packed["shapes"], "<i8")
    _expect(bins.shape == histograms.bins.shape and shapes.shape == histograms.shapes.shape)
    _expect(((shapes >= 0) & (shapes <= (bins.shape[1], 56))).all())
    histograms.bins, histograms.shapes = bins, shapes
    return histograms


def _expect(holds: Any) -> None:
    if not holds:
        raise ValueError("its arrays do not fit together")
