/* Loops over rows of scores. Included once for float and once for double. */

static inline UINT TYPED(bits_of)(REAL score)
{
    UINT bits;
    memcpy(&bits, &score, sizeof bits);
    return bits;
}

/* As integers, positive floats rise towards +NaN when signed, and negative ones towards -NaN when
 * unsigned. Two maxima therefore answer both questions. */
static int TYPED(inspect)(const void *data, int64_t n)
{
    const REAL *scores = data;
    enum { LANES = 64 / sizeof(REAL) };
    SINT up[LANES] = {0}, highest = 0;
    UINT down[LANES] = {0}, lowest = 0;
    int64_t whole = n - n % LANES;
    for (int64_t i = 0; i < whole; i += LANES)
        TYPED(raise_maxima)(scores + i, up, down);
    if (whole) {
        TYPED(raise_maxima)(scores + n - LANES, up, down);
    } else {
        REAL few[LANES] = {0};
        memcpy(few, scores, (size_t)n * sizeof *few);
        TYPED(raise_maxima)(few, up, down);
    }
    for (int i = 0; i < LANES; i++) {
        highest = up[i] > highest ? up[i] : highest;
        lowest = down[i] > lowest ? down[i] : lowest;
    }
    int nan = (UINT)highest > TYPED(bits_of)(INFINITY) || lowest > TYPED(bits_of)(-INFINITY);
    int outside = (UINT)highest > TYPED(bits_of)(1) || lowest > TYPED(bits_of)(-0.0f);
    return nan * MLF_HAS_NAN | outside * MLF_OUTSIDE_UNIT;
}

/* Reads up to 31 scores past the last row. */
static void TYPED(exceed_rows)(const REAL *scores, int64_t n_rows, int64_t n_labels,
                               const REAL *cuts, uint64_t *bits)
{
    for (int64_t row = 0; row < n_rows; row++) {
        for (int64_t first = 0; first < n_labels; first += 64) {
            int64_t n = least(n_labels - first, 64);
            for (unsigned line = 0; line < sizeof(REAL); line++)
                prefetch((uintptr_t)scores + AHEAD + 64 * line);
            uint64_t word = TYPED(greater)(scores, cuts + first);
            if (n > 32)
                word |= (uint64_t)TYPED(greater)(scores + 32, cuts + first + 32) << 32;
            *bits++ = word & low_bits(n);
            scores += n;
        }
    }
}

static int TYPED(exceed)(const void *data, int64_t n_rows, int64_t n_labels, const void *cut_data,
                         uint64_t *bits)
{
    const REAL *scores = data, *cuts = cut_data;
    int64_t n_words = (n_labels + 63) / 64, safe = safe_rows(n_rows, n_labels);
    int64_t whole = 64 * (n_words - 1), step = BATCH / (n_labels * (int64_t)sizeof(REAL)) + 1;
    int found = 0;
    for (int64_t row = 0; row < safe; row += step) {
        int64_t n = least(step, safe - row);
        TYPED(exceed_rows)(scores + row * n_labels, n, n_labels, cuts, bits + row * n_words);
        found |= TYPED(inspect)(scores + row * n_labels, n * n_labels);
    }
    for (int64_t row = safe; row < n_rows; row++) {
        REAL copy[64] = {0};
        memcpy(copy, scores + row * n_labels + whole, (size_t)(n_labels - whole) * sizeof *copy);
        TYPED(exceed_rows)(scores + row * n_labels, 1, whole, cuts, bits + row * n_words);
        TYPED(exceed_rows)(copy, 1, n_labels - whole, cuts + whole, bits + (row + 1) * n_words - 1);
    }
    return found | TYPED(inspect)(scores + safe * n_labels, (n_rows - safe) * n_labels);
}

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
