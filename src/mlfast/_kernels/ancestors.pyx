"""Scores passed up a hierarchy.

Nodes are numbered children first, and node i has the parents `parents[starts[i]:starts[i + 1]]`.
`nodes` gives each input column's node, and `targets` each node's output column; -1 is none.
NaN stands for no score. Columns that share a node give it their highest score.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t

from mlfast._kernels.dispatch cimport real

import numpy as np


cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)


cdef inline void raise_to(real *held, real score) noexcept nogil:
    """Keep the higher of the two. Only `held` may be NaN."""
    held[0] = held[0] if held[0] >= score else score


cdef inline real settle(real *own, real *below, bint fill) noexcept nogil:
    """Return a node's final score from its own and its children's, and clear both."""
    cdef real score = own[0], highest = below[0]
    own[0] = below[0] = NAN
    if score != score or (score == 0 and highest == highest if fill else highest > score):
        return highest
    return score


cdef inline void mark(uint64_t *words, uint64_t *used_words, int64_t node) noexcept nogil:
    words[node >> 6] |= 1ULL << (node & 63)
    used_words[node >> 12] |= 1ULL << (node >> 6 & 63)


def close_dense(
    const int64_t[::1] starts,
    const int64_t[::1] parents,
    const int64_t[::1] nodes,
    const int64_t[::1] targets,
    const real[:, ::1] scores,
    bint fill,
    real[:, ::1] out,
):
    """Write every output column's final score."""
    cdef real[:, ::1] held = np.full((targets.shape[0], 2), NAN, np.asarray(out).dtype)
    cdef int64_t row, node, i
    cdef real score
    with nogil:
        for row in range(scores.shape[0]):
            for i in range(nodes.shape[0]):
                if nodes[i] >= 0 and scores[row, i] == scores[row, i]:
                    raise_to(&held[nodes[i], 0], scores[row, i])
            for node in range(targets.shape[0]):
                score = settle(&held[node, 0], &held[node, 1], fill)
                if targets[node] >= 0:
                    out[row, targets[node]] = score
                if score == score:
                    for i in range(starts[node], starts[node + 1]):
                        raise_to(&held[parents[i], 1], score)


def close_lists(
    const int64_t[::1] starts,
    const int64_t[::1] parents,
    const int64_t[::1] nodes,
    const int64_t[::1] targets,
    const int64_t[::1] row_starts,
    const int64_t[::1] columns,
    const real[::1] scores,
    bint fill,
    int64_t most,
):
    """Return the row starts, columns and scores of the entries and their ancestors.

    There are at most `most`, and no score is NaN. A row's columns come children first.
    """
    dtype = np.float32 if real is float else np.float64
    new_starts = np.zeros(row_starts.shape[0], np.int64)
    new_columns, new_scores = np.empty(most + 1, np.int64), np.empty(most + 1, dtype)
    cdef int64_t[::1] ends = new_starts[1:], out_columns = new_columns
    cdef real[::1] out_scores = new_scores
    cdef real[:, ::1] held = np.full((targets.shape[0], 2), NAN, dtype)
    # A bit for each node that waits, and one for each word of those, to skip the empty ones.
    cdef uint64_t[::1] words = np.zeros(targets.shape[0] // 64 + 1, np.uint64)
    cdef uint64_t[::1] used = np.zeros(words.shape[0] // 64 + 1, np.uint64)
    cdef int64_t row, group, word, node, i, n = 0
    cdef real score
    with nogil:
        for row in range(ends.shape[0]):
            for i in range(row_starts[row], row_starts[row + 1]):
                node = nodes[columns[i]]
                if node >= 0:
                    raise_to(&held[node, 0], scores[i])
                    mark(&words[0], &used[0], node)
            for group in range(used.shape[0]):
                while used[group]:
                    word = 64 * group + lowest_bit(used[group])
                    while words[word]:
                        node = 64 * word + lowest_bit(words[word])
                        words[word] &= words[word] - 1
                        score = settle(&held[node, 0], &held[node, 1], fill)
                        out_columns[n], out_scores[n] = targets[node], score
                        n += targets[node] >= 0
                        for i in range(starts[node], starts[node + 1]):
                            raise_to(&held[parents[i], 1], score)
                            mark(&words[0], &used[0], parents[i])
                    used[group] &= used[group] - 1
            ends[row] = n
    return new_starts, new_columns[:n].copy(), new_scores[:n].copy()


def count_violations(
    const int64_t[::1] starts,
    const int64_t[::1] parents,
    const int64_t[::1] nodes,
    const int64_t[::1] row_starts,
    const int64_t[::1] columns,
    const real[::1] scores,
    const int64_t[::1] unknown_starts,
    const int64_t[::1] unknown,
):
    """Return for each row the edges whose child scores above the parent, and the edges in all.

    Edges at an unknown cell are in neither. A cell without a score is below every other.
    """
    cdef int64_t n_nodes = starts.shape[0] - 1, row, node, i, j, violated, lost
    out = np.empty((row_starts.shape[0] - 1, 2))
    cdef double[:, ::1] counts = out
    cdef const int64_t[::1] degrees = np.diff(starts) + np.bincount(parents, minlength=n_nodes)
    cdef real[::1] own = np.full(n_nodes, NAN, np.float32 if real is float else np.float64)
    cdef uint8_t[::1] hidden = np.zeros(n_nodes, np.uint8)
    cdef int64_t[::1] seen = np.full(n_nodes, -1, np.int64)  # the last row that counted the node
    with nogil:
        for row in range(counts.shape[0]):
            violated = lost = 0
            for i in range(unknown_starts[row], unknown_starts[row + 1]):
                if nodes[unknown[i]] >= 0:
                    hidden[nodes[unknown[i]]] = True
            for i in range(unknown_starts[row], unknown_starts[row + 1]):
                node = nodes[unknown[i]]
                if node >= 0 and seen[node] != row:
                    seen[node] = row
                    lost += degrees[node]
                    for j in range(starts[node], starts[node + 1]):
                        lost -= hidden[parents[j]]  # which its other end counts too
            for i in range(row_starts[row], row_starts[row + 1]):
                if nodes[columns[i]] >= 0 and scores[i] == scores[i]:
                    raise_to(&own[nodes[columns[i]]], scores[i])
            for i in range(row_starts[row], row_starts[row + 1]):
                node = nodes[columns[i]]
                if node >= 0 and seen[node] != row:
                    seen[node] = row
                    for j in range(starts[node], starts[node + 1]):
                        violated += not (hidden[parents[j]] | (own[parents[j]] >= own[node]))
            for i in range(row_starts[row], row_starts[row + 1]):
                if nodes[columns[i]] >= 0:
                    own[nodes[columns[i]]] = NAN
            for i in range(unknown_starts[row], unknown_starts[row + 1]):
                if nodes[unknown[i]] >= 0:
                    hidden[nodes[unknown[i]]] = False
            counts[row, 0], counts[row, 1] = violated, parents.shape[0] - lost
    return out


def sort_children_first(const int64_t[::1] starts, const int64_t[::1] parents):
    """Return the nodes of any graph in topological order, less those in or above a cycle."""
    cdef int64_t[::1] waiting = np.bincount(parents, minlength=starts.shape[0] - 1)  # children
    leaves = np.flatnonzero(np.asarray(waiting) == 0)
    out = np.resize(leaves, waiting.shape[0])
    cdef int64_t[::1] order = out
    cdef int64_t i, done = 0, n = len(leaves)
    while done < n:
        for i in range(starts[order[done]], starts[order[done] + 1]):
            waiting[parents[i]] -= 1
            if waiting[parents[i]] == 0:
                order[n] = parents[i]
                n += 1
        done += 1
    return out[:n]


def most_ancestors(const int64_t[::1] starts, const int64_t[::1] parents):
    """Return a bound on the nodes that one node closes to. In a forest it is exact."""
    out = np.ones(starts.shape[0] - 1, np.int64)
    cdef int64_t[::1] counts = out
    cdef int64_t node, i
    for node in reversed(range(counts.shape[0])):
        for i in range(starts[node], starts[node + 1]):
            counts[node] = min(counts[node] + counts[parents[i]], counts.shape[0] - node)
    return int(out.max())
