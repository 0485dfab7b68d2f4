"""Progress bars."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mlfast._inputs.block import Block, Blocks


@contextmanager
def bar(shown: bool, total: int, title: str, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function, safe on any thread, that moves a bar along."""
    if not shown:
        yield lambda amount: None
        return
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # no thread that outlives the call

    lock = threading.Lock()
    with Bar(total=total, desc=title, unit=f" {unit}", unit_scale=total >= 10_000) as drawn:

        def advance(amount: int) -> None:
            with lock:
                drawn.update(amount)

        yield advance


@contextmanager
def with_progress(blocks: Blocks, passes: int, shown: bool) -> Iterator[Blocks]:
    """Yield the same blocks, with a bar that follows so many passes over them."""
    title = "Evaluating" + (f" in {passes} passes" if passes > 1 else "")
    with bar(shown, passes * sum(blocks.sizes), title, "rows") as advance:

        def read(index: int) -> Block:
            advance(blocks.sizes[index])
            return blocks.read(index)

        yield blocks._replace(read=read)
