"""What the top of each row's ranking holds: the metrics at k, reciprocal rank and R-precision.

A label without a stored score is never retrieved.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from mlfast._kernels.dispatch cimport first_or_null
from mlfast._kernels.lists cimport scatter
from mlfast._kernels.ranks cimport (
    BEST,
    EXPECTED,
    Group,
    Ranked,
    Ranks,
    TieCounts,
    Ties,
    count_ties,
    group_at,
    is_by_column,
    known_in,
    place_in,
)

import numpy as np

MEASURES = (
    "precision@", "recall@", "ndcg@",
    "ps_precision@", "ps_recall@", "ps_ndcg@",
    "best_ps_precision@", "best_ps_recall@", "best_ps_ndcg@",
    "hit_rate@", "reciprocal_rank", "r_precision", "r_precision@", "map@",
)

cdef enum:  # places in `MEASURES`
    PLAIN = 0
    WEIGHTED = 3
    ATTAINABLE = 6
    HIT_RATE = 9
    RECIPROCAL_RANK
    R_PRECISION
    R_PRECISION_AT_K
    MAP
    N_MEASURES


# Consecutive places over which some relevant labels are spread evenly. Mostly one and one.
cdef struct Span:
    int64_t ahead
    int64_t size
    int64_t relevant
    double gain


cdef struct Top:
    double hits
    double dcg
    double gain
    double gain_dcg


cdef int by_weight(const void *a, const void *b) noexcept nogil:
    cdef double x = (<const double *>a)[0], y = (<const double *>b)[0]
    return (x < y) - (x > y)


cdef void sort_heaviest_first(double *weights, int64_t n) noexcept nogil:
    cdef int64_t i, j
    cdef double weight
    if n > 32:
        qsort(weights, n, sizeof(double), by_weight)
        return
    for i in range(1, n):
        weight = weights[i]
        for j in range(i):
            weights[j], weight = max(weights[j], weight), min(weights[j], weight)
        weights[i] = weight


cdef int64_t lay_out(
    const Ranked *r, int64_t row, Ties ties, int64_t depth, double *gains, Span *spans
) noexcept nogil:
    """Fill `spans` to `depth` places, and at least one. `gains` are in rank order, or NULL."""
    cdef int64_t first = r.starts[row], cell = first, n = 0, member, pick
    cdef Group group
    while cell < r.starts[row + 1] and r.tied[cell] and (n == 0 or r.above[cell] < depth):
        group = group_at(r, row, cell)
        if gains and not is_by_column(ties) and group.relevant > 1:
            sort_heaviest_first(gains + cell - first, group.relevant)
        if ties == EXPECTED and group.size > 1 and (gains or group.relevant < group.size):
            spans[n] = Span(group.above, group.size, group.relevant, 0)
            for member in range(group.relevant if gains else 0):
                spans[n].gain += gains[cell - first + member]
            n += 1
        else:
            for member in range(group.relevant):
                pick = member if ties == BEST or is_by_column(ties) else group.relevant - 1 - member
                spans[n] = Span(
                    place_in(r, group, cell, member, ties), 1, 1,
                    gains[cell - first + pick] if gains else 0,
                )
                n += 1
        cell += group.relevant
    return n


cdef inline Top top_of(
    const Span *spans, int64_t n, int64_t k, const double *discounts
) noexcept nogil:
    """Sum what lies in the first k places; the discounted sums too, given `discounts`."""
    cdef Top top = Top(0, 0, 0, 0)
    cdef int64_t i, place, inside
    cdef double discount, hits, gain
    for i in range(n):
        inside = min(k - spans[i].ahead, spans[i].size)
        if inside <= 0:
            break
        hits, gain = spans[i].relevant, spans[i].gain
        if spans[i].size > 1:
            hits, gain = hits / spans[i].size, gain / spans[i].size
        top.hits += spans[i].relevant if inside == spans[i].size else hits * inside
        top.gain += gain * inside
        for place in range(inside if discounts else 0):
            discount = discounts[spans[i].ahead + place]
            top.dcg += hits * discount
            top.gain_dcg += gain * discount
    return top


cdef inline void put(
    double *values, double hits, double dcg, int64_t k, int64_t relevant, double ideal
) noexcept nogil:
    values[0] = hits / k
    values[1] = hits / relevant if relevant else NAN
    values[2] = dcg / ideal if relevant else NAN


cdef inline double hit_rate(Span span, int64_t k) noexcept nogil:
    cdef int64_t inside = min(k - span.ahead, span.size), slot
    cdef double missed = 1
    if inside > span.size - span.relevant:
        return 1
    for slot in range(inside):
        missed *= <double>(span.size - span.relevant - slot) / (span.size - slot)
    return 1 - missed


cdef inline double reciprocal_rank(Span span) noexcept nogil:
    cdef int64_t slot, irrelevant = span.size - span.relevant
    cdef double total = 0, chance = <double>span.relevant / span.size  # of the first hit at `slot`
    for slot in range(irrelevant + 1):
        total += chance / (span.ahead + slot + 1)
        if slot < irrelevant:
            chance *= <double>(irrelevant - slot) / (span.size - slot - 1)
    return total


cdef double sum_precisions(const Span *spans, int64_t n, int64_t k) noexcept nogil:
    """Sum the precisions at the hits in the first k places."""
    cdef int64_t i, slot, hits = 0
    cdef double chance, of_others, total = 0
    for i in range(n):
        # The chance of a hit in a slot; and, given one, of a hit in each other slot of the span.
        chance = <double>spans[i].relevant / spans[i].size
        of_others = <double>(spans[i].relevant - 1) / max(spans[i].size - 1, 1)
        for slot in range(min(k - spans[i].ahead, spans[i].size)):
            total += chance * (hits + 1 + slot * of_others) / (spans[i].ahead + slot + 1)
        hits += spans[i].relevant
    return total


# What is the same for every row of a block.
cdef struct Task:
    const int64_t *wanted     # pairs of a place in `MEASURES` and a k
    int64_t n_wanted
    int64_t deepest           # of the ks
    bint to_r                 # whether R-precision is wanted
    Ties ties
    const double *discounts
    const double *ideals      # the DCG of 0, 1, ... hits at the top
    const double *cell_gains  # or NULL
    double *gains             # room for the longest row
    Span *spans               # room for twice the longest row


cdef void measure_row(
    const Task *task, const Ranked *r, int64_t row, double *out, int64_t stride
) noexcept nogil:
    cdef int64_t first = r.starts[row], relevant = r.starts[row + 1] - first, i, measure
    cdef int64_t k, summed_to = 0
    cdef double *gains = task.gains if task.cell_gains else NULL
    cdef Span *spans = task.spans
    cdef Span *best_spans = spans + relevant
    cdef double[N_MEASURES] found
    cdef double ideal
    cdef Top top
    for i in range(relevant if gains else 0):
        gains[i] = task.cell_gains[first + r.source[first + i]]
    cdef int64_t n = lay_out(
        r, row, task.ties, max(task.deepest, relevant * task.to_r), gains, spans
    )
    if gains:
        sort_heaviest_first(gains, relevant)
        for i in range(relevant):
            best_spans[i] = Span(i, 1, 1, gains[i])

    for i in range(task.n_wanted):
        measure, k = task.wanted[2 * i], task.wanted[2 * i + 1]
        if measure < HIT_RATE and k != summed_to:
            summed_to = k
            ideal = task.ideals[min(k, relevant)]
            top = top_of(spans, n, k, task.discounts)
            put(found + PLAIN, top.hits, top.dcg, k, relevant, ideal)
            if gains:
                put(found + WEIGHTED, top.gain, top.gain_dcg, k, relevant, ideal)
                top = top_of(best_spans, relevant, k, task.discounts)
                put(found + ATTAINABLE, top.gain, top.gain_dcg, k, relevant, ideal)
        elif measure >= HIT_RATE and n == 0:
            found[measure] = 0 if relevant else NAN
        elif measure == HIT_RATE:
            found[measure] = hit_rate(spans[0], k)
        elif measure == RECIPROCAL_RANK:
            found[measure] = reciprocal_rank(spans[0])
        elif measure == R_PRECISION:
            found[measure] = top_of(spans, n, relevant, NULL).hits / relevant
        elif measure == R_PRECISION_AT_K:
            found[measure] = top_of(spans, n, k, NULL).hits / min(k, relevant)
        elif measure == MAP:
            found[measure] = sum_precisions(spans, n, k) / min(k, relevant)
        out[i * stride] = found[measure] if known_in(r, row) else NAN


# Without gains or ties, a row's values follow from a few small numbers that many rows share: which
# top places hold a hit, where the first hit is, the number R of relevant labels, and the hits in R
# places. Packed into a word, they are the row's key. Of the rows with one key, one is measured.
cdef enum:
    NO_KEY = 0
    KEY_DEPTH = 32  # the largest k that a key can describe
    KEY_CELLS = 47  # and the largest R
    TIED_BIT = 56   # above the sum of that many bits at KEY_CELLS
    BATCH = 64      # rows

# Quicker than a shift by a variable, which the baseline of x86-64 does slowly.
cdef uint64_t[64] POWERS = [1 << <object>bit for bit in range(64)]


cdef inline uint64_t count_bits(uint64_t word) noexcept nogil:
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef void make_keys(
    const Task *task, const Ranked *r, int64_t start, int64_t n_rows, uint64_t *keys
) noexcept nogil:
    """Fill in the keys of a batch. A running sum spares each row a loop of unforeseeable length."""
    cdef const int64_t *starts = r.starts + start
    cdef int64_t i, base = starts[0], n_cells = starts[n_rows] - base
    cdef const int32_t *above = r.above + base
    cdef const int32_t *tied = r.tied + base
    cdef uint64_t[BATCH * KEY_CELLS + 2] sums
    cdef uint8_t[BATCH * KEY_CELLS + 1] shifts
    cdef int32_t shift, cap = KEY_CELLS, tied_bit = TIED_BIT
    cdef uint64_t relevant, ahead, key, places = 0, to_r = -<uint64_t>task.to_r
    if task.cell_gains or task.deepest > KEY_DEPTH or n_cells > BATCH * KEY_CELLS:
        memset(keys, NO_KEY, n_rows * sizeof(uint64_t))
        return
    cdef uint64_t top = POWERS[task.deepest] - 1
    sums[0] = 0
    for i in range(n_cells):
        shift = min(above[i], cap)
        shifts[i] = <uint8_t>(shift if tied[i] == 1 else tied_bit)
    shifts[n_cells] = 0
    for i in range(0, n_cells, 2):
        sums[i + 1] = places = places + POWERS[shifts[i]]
        sums[i + 2] = places = places + POWERS[shifts[i + 1]]
    for i in range(n_rows):
        relevant = starts[i + 1] - starts[i]
        places = sums[starts[i + 1] - base] - sums[starts[i] - base]
        ahead = above[starts[i] - base] if relevant else 0
        key = (places & top) << 32 | ahead << 13 | relevant << 1 | 1
        keys[i] = key | count_bits(places & to_r & POWERS[relevant & 63] - 1) << 7
        if places >> TIED_BIT or relevant > KEY_CELLS or ahead >> 19 or not known_in(r, start + i):
            keys[i] = NO_KEY


cdef int64_t group_rows(
    const Task *task, const Ranked *r, int bits, uint64_t *table, int64_t *entries, int64_t *firsts
) noexcept nogil:
    """Number the rows' keys, note the first row of each, and return how many there are.

    A row without a key gets a number of its own. `table` has 2**bits empty pairs of a key and its
    number, and takes no more keys once it is an eighth full.
    """
    cdef uint64_t[BATCH] keys
    cdef uint64_t key, slot, last = (<uint64_t>1 << bits) - 1
    cdef int64_t row, n = 0, room = last // 8
    for row in range(r.n_rows):
        if row % BATCH == 0:
            make_keys(task, r, row, min(<int64_t>BATCH, r.n_rows - row), keys)
        key = keys[row % BATCH]
        slot = scatter(key) >> (64 - bits)
        while table[2 * slot] != key and table[2 * slot] != NO_KEY:
            slot = (slot + 1) & last
        if table[2 * slot] != NO_KEY:
            entries[row] = table[2 * slot + 1]
            continue
        if key != NO_KEY and room:
            table[2 * slot], table[2 * slot + 1], room = key, n, room - 1
        entries[row], firsts[n] = n, row
        n += 1
    return n


def retrieval_rows(
    Ranks ranks,
    Ties ties,
    const int64_t[:, ::1] wanted,
    int64_t width,
    const double[::1] cell_gains,
):
    """Return a table of values (NaN where undefined) for each (place in `MEASURES`, k) wanted.

    Rows may share a column of the table, so each row's column is returned next.
    Pairs of equal k should be adjacent; k is 0 where it has no meaning. `width` is the longest row
    of scores. `cell_gains` weights the relevant cells, in column order, or is None.
    Also returns the two counts of rows that `ranking_rows` does.
    """
    cdef Ranked r = ranks.ranked
    cdef Task task
    cdef int64_t row, i, n, longest = 1
    task.wanted, task.n_wanted, task.ties = &wanted[0, 0], wanted.shape[0], ties
    task.cell_gains, task.deepest, task.to_r = first_or_null(cell_gains), 0, False
    with nogil:
        for row in range(r.n_rows):
            longest = max(longest, r.starts[row + 1] - r.starts[row])
    for i in range(task.n_wanted):
        task.deepest = max(task.deepest, wanted[i, 1])
        task.to_r |= wanted[i, 0] == R_PRECISION

    n = min(task.deepest, max(width, longest)) + 1
    cdef const double[::1] discounts = 1 / np.log2(np.arange(2.0, n + 2))
    cdef double[::1] ideals = np.zeros(n + 1)
    for i in range(n):
        ideals[i + 1] = ideals[i] + discounts[i]
    cdef double[::1] gains = np.empty(longest)
    cdef unsigned char[::1] spans = np.empty(2 * longest * sizeof(Span), np.uint8)
    task.discounts, task.ideals = &discounts[0], &ideals[0]
    task.gains, task.spans = &gains[0], <Span *>&spans[0]

    cdef int bits = (<object>(r.n_rows // 2 + 1)).bit_length()
    cdef uint64_t[::1] table = np.zeros(2 << bits, np.uint64)
    new_entries = np.empty(r.n_rows, np.int64)
    cdef int64_t[::1] entries = new_entries, firsts = np.empty(r.n_rows, np.int64)
    with nogil:
        n = group_rows(&task, &r, bits, &table[0], &entries[0], &firsts[0])

    out = np.empty((task.n_wanted, n))
    cdef double[:, ::1] values = out
    cdef TieCounts counts = TieCounts(0, 0)
    with nogil:
        for i in range(n):
            count_ties(&r, firsts[i], &counts)
            measure_row(&task, &r, firsts[i], &values[0, i], n)
    return out, new_entries, (counts.tied, counts.unstored)
