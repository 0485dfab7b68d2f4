/* Loops that count the scores above others. Included once for float and once for double. */

/* Long or ragged rows, one by one. */
INLINE void TYPED(count_by_row)(const mlf_rows r, int64_t row, int64_t stop, int sparse)
{
    for (; row < stop; row++) {
        int64_t first = r.cell_starts[row], last = r.cell_starts[row + 1];
        if (last == first || last - first > r.most)
            continue;
        int64_t start = sparse ? r.row_starts[row] : row * r.width;
        int64_t n = sparse ? r.row_starts[row + 1] - start : r.width;
        const REAL *scores = (const REAL *)r.scores + start;
        /* The passes over this row share out the fetching of a row to come. */
        uintptr_t ahead = (uintptr_t)(scores + n) + AHEAD;
        uintptr_t stride = (uint32_t)(33 * sizeof(REAL)) / (uint32_t)(last - first) + 1;
        for (int64_t cell = first; cell < last; cell++) {
            int64_t position = r.positions[cell];
            if (sparse && position < 0) {
                r.above[cell] = (int32_t)n;
                r.tied[cell] = 0;
            } else {
                TYPED(compare)(scores, n, scores[position] + 0, r.above + cell, r.tied + cell,
                               &ahead, stride);
            }
        }
    }
}

/* Short rows, in loops over all their cells: the end of a loop per row could not be guessed. */
INLINE void TYPED(count_by_cell)(const mlf_rows r, int64_t row, int64_t stop, int64_t width)
{
    enum { MOST = BATCH / sizeof(REAL) + 128 + 16 };
    const REAL *scores = (const REAL *)r.scores + row * r.width;
    int64_t first = r.cell_starts[row], n = r.cell_starts[stop] - first;
    uint16_t starts[MOST], start = 0;
    REAL pivots[MOST];
    for (; row < stop; row++, start += (uint16_t)r.width) {
        int64_t cell = r.cell_starts[row] - first, end = r.cell_starts[row + 1] - first;
        for (int i = 0; i < 16; i++)
            starts[cell + i] = start;
        for (cell += 16; cell < end; cell++)
            starts[cell] = start;
    }
    for (int64_t cell = 0; cell < n; cell++)
        pivots[cell] = scores[starts[cell] + r.positions[first + cell]] + 0;

    int32_t *above = r.above + first, *tied = r.tied + first;
    uintptr_t ahead = (uintptr_t)(scores + start) + AHEAD;
    uintptr_t step = start * sizeof(REAL) / (uintptr_t)(n + 1) + 1;
    for (int64_t cell = 0; cell < n; cell++, ahead += step) {
        for (unsigned line = 0; line < sizeof(REAL) / 2; line++)
            prefetch(ahead + 64 * line);
        TYPED(compare)(scores + starts[cell], width, pivots[cell], above + cell, tied + cell, NULL, 0);
    }
}

static void TYPED(count_short)(const mlf_rows *rows, int64_t row, int64_t stop)
{
    /* Each case tells the compiler how many whole groups of 32 there are. */
    int64_t rest = rows->width & 31;
    switch (rows->width / 32) {
    case 0: TYPED(count_by_cell)(*rows, row, stop, rest); break;
    case 1: TYPED(count_by_cell)(*rows, row, stop, 32 + rest); break;
    case 2: TYPED(count_by_cell)(*rows, row, stop, 64 + rest); break;
    default: TYPED(count_by_cell)(*rows, row, stop, 96 + rest);
    }
}

static int TYPED(count)(const mlf_rows *rows)
{
    const REAL *scores = rows->scores;
    int64_t width = rows->width, step = BATCH / ((width + 1) * (int64_t)sizeof(REAL)) + 1;
    int found = 0;
    for (int64_t row = 0; row < rows->n_rows; row += step) {
        int64_t stop = least(row + step, rows->n_rows), first = row * width, last = stop * width;
        if (rows->row_starts) {
            TYPED(count_by_row)(*rows, row, stop, 1);
            first = rows->row_starts[row], last = rows->row_starts[stop];
        } else if (width < 128 && width <= rows->most) {
            TYPED(count_short)(rows, row, stop);
        } else {
            TYPED(count_by_row)(*rows, row, stop, 0);
        }
        found |= TYPED(inspect)(scores + first, last - first);
    }
    return found;
}

static int64_t TYPED(count_equal)(const void *scores, int64_t n)
{
    int32_t above, tied;
    TYPED(compare)(scores, n, ((const REAL *)scores)[n] + 0, &above, &tied, NULL, 0);
    return tied;
}

/* Each lane takes a row. A label's rank is the number of scores above it, and a row has no ties
 * exactly when every rank occurs. */
static int TYPED(patterns)(const void *data, int64_t n_rows, int64_t width, const uint64_t *bits,
                           int32_t *patterns)
{
    enum { ROWS = 128 / sizeof(REAL) };
    const REAL *scores = data;
    int found = 0;
    int64_t row = 0, inspected = 0;
    /* Rows are read 16 scores wide, so the last few are left to the caller. */
    for (; (row + ROWS - 1) * width + MLF_SHORT <= n_rows * width; row += ROWS) {
        REAL columns[MLF_SHORT][ROWS];
        intptr_t lines[ROWS];
        uint32_t relevant[ROWS], pattern[ROWS] = {0}, seen[ROWS] = {0};
        for (int i = 0; i < ROWS; i++) {
            lines[i] = (intptr_t)(scores + (row + i) * width);
            relevant[i] = (uint32_t)bits[row + i];
        }
        for (int label = 0; label < width; label += 8)
            for (int i = 0; i < ROWS; i += 8)
                flip(lines + i, label * sizeof(REAL), sizeof(REAL), (char *)&columns[label][i],
                     sizeof columns[0]);
        for (int label = 0; label < width; label++) {
            SINT rank[ROWS];
            prefetch((uintptr_t)lines[0] + 2 * AHEAD + 128 * label);
            prefetch((uintptr_t)lines[0] + 2 * AHEAD + 128 * label + 64);
            TYPED(rank_lanes)(columns[0], width, columns[label], rank);
            for (int i = 0; i < ROWS; i++) {
                uint32_t bit = power_of_two((int32_t)rank[i]);
                seen[i] |= bit;
                pattern[i] |= bit & (0 - (relevant[i] >> label & 1));
            }
        }
        for (int i = 0; i < ROWS; i++)
            patterns[row + i] = seen[i] == low_bits(width) ? (int32_t)pattern[i] : -1;
        if ((row + ROWS) % (8 * ROWS) == 0) {
            found |= TYPED(inspect)(scores + inspected, (row + ROWS) * width - inspected);
            inspected = (row + ROWS) * width;
        }
    }
    for (; row < n_rows; row++)
        patterns[row] = -1;
    return found | TYPED(inspect)(scores + inspected, n_rows * width - inspected);
}

/* A tree with 32 children to a node, so that each step down is one `compare`. */
static void TYPED(descend)(const void *ascending, int64_t n, const void *pivot_data, int64_t n_pivots,
                           void *scratch, int32_t *places)
{
    const REAL *pivots = pivot_data;
    REAL *levels[8] = {scratch};
    int64_t sizes[8] = {n};
    int depth = 0;
    memcpy(scratch, ascending, (size_t)n * sizeof(REAL));
    for (;; depth++) {
        for (int i = 0; i < 32; i++)
            levels[depth][sizes[depth] + i] = INFINITY;
        if (sizes[depth] <= 32)
            break;
        levels[depth + 1] = levels[depth] + sizes[depth] + 32;
        sizes[depth + 1] = (sizes[depth] + 31) / 32;
        for (int64_t i = 0; i < sizes[depth + 1]; i++)
            levels[depth + 1][i] = levels[depth][32 * i];
    }
    memset(places, 0, (size_t)n_pivots * sizeof *places);
    for (; depth >= 0; depth--) {
        const REAL *level = levels[depth];
        int64_t last = sizes[depth] - 1;
        for (int64_t i = 0; i < n_pivots; i++) {
            int32_t above, tied;
            int64_t node = 32 * (int64_t)places[i];
            TYPED(compare)(level + node, 32, pivots[i], &above, &tied, NULL, 0);
            places[i] = (int32_t)least(node + 31 - least(above, 31), last);
        }
    }
}
