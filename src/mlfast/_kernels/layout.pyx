"""Conversions of a block to C order and to float32."""

from libc.stdint cimport int64_t, intptr_t, uint16_t

from mlfast._kernels.dispatch cimport simd

import numpy as np


def transpose(const intptr_t[::1] lines, int64_t step, out):
    """Fill column j of `out` with the items that lie `step` bytes apart from address `lines[j]`.

    The caller keeps that memory alive. Items are 1, 2, 4 or 8 bytes wide; rows are contiguous.
    """
    cdef unsigned char[:, :] raw = out.view(np.uint8)
    cdef int itemsize = out.itemsize
    with nogil:
        simd().transpose(
            &lines[0], lines.shape[0], raw.shape[0], step, itemsize, &raw[0, 0], raw.strides[0]
        )


def widen_half(const uint16_t[::1] halves):
    """Return the float32 values of float16 bit patterns."""
    out = np.empty(halves.shape[0], np.float32)
    cdef float[::1] floats = out
    if halves.shape[0]:
        with nogil:
            simd().widen_half(&halves[0], halves.shape[0], &floats[0])
    return out
