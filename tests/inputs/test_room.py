"""Memory for what is kept of each block."""

import numpy as np
import pytest

from mlfast._inputs import room


@pytest.mark.parametrize("sizes", [[5] * 9, [0, 1, 40, 0, 300, 2], [300, 0, 1]])
@pytest.mark.parametrize("n_blocks", [2, 9])
def test_each_array_keeps_its_values_whatever_was_guessed(monkeypatch, sizes, n_blocks):
    monkeypatch.setattr(room, "LARGEST", 256)
    arrays = [np.arange(2 * size).reshape(size, 2) + number for number, size in enumerate(sizes)]
    own = room.Room(n_blocks)
    held = [own.hold(array, np.int16) for array in arrays]
    for copy, array in zip(held, arrays, strict=True):
        np.testing.assert_array_equal(copy, array.astype(np.int16), strict=True)


def test_like_blocks_share_one_array_with_nothing_to_spare():
    own = room.Room(4)
    first, *others = (own.hold(np.ones(10), np.float32) for _ in range(4))
    assert all(other.base is first.base for other in others)
    assert first.base.nbytes == 4 * first.nbytes
