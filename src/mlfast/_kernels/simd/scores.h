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
    REAL rest[LANES] = {0};
    memcpy(rest, scores + whole, (size_t)(n - whole) * sizeof *rest);
    TYPED(raise_maxima)(rest, up, down);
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

static void TYPED(exceed)(const void *data, int64_t n_rows, int64_t n_labels, const void *cut_data,
                          uint64_t *bits)
{
    const REAL *scores = data, *cuts = cut_data;
    int64_t n_words = (n_labels + 63) / 64, safe = safe_rows(n_rows, n_labels);
    int64_t whole = 64 * (n_words - 1);
    TYPED(exceed_rows)(scores, safe, n_labels, cuts, bits);
    for (int64_t row = safe; row < n_rows; row++) {
        REAL copy[64] = {0};
        memcpy(copy, scores + row * n_labels + whole, (size_t)(n_labels - whole) * sizeof *copy);
        TYPED(exceed_rows)(scores + row * n_labels, 1, whole, cuts, bits + row * n_words);
        TYPED(exceed_rows)(copy, 1, n_labels - whole, cuts + whole, bits + (row + 1) * n_words - 1);
    }
}

INLINE void TYPED(count_rows)(const mlf_rows r, int sparse)
{
    for (int64_t row = 0; row < r.n_rows; row++) {
        int64_t first = r.cell_starts[row], last = r.cell_starts[row + 1];
        if (last == first || last - first > r.most)
            continue;
        int64_t start = sparse ? r.row_starts[row] : row * r.width;
        int64_t n = sparse ? r.row_starts[row + 1] - start : r.width;
        const REAL *scores = (const REAL *)r.scores + start;
        /* The passes over this row share out the fetching of a row to come. */
        uintptr_t ahead = (uintptr_t)(scores + n) + AHEAD;
        uintptr_t stride = (uint32_t)(36 * sizeof(REAL)) / (uint32_t)(last - first) + 1;
        for (int64_t cell = first; cell < last; cell++) {
            int64_t position = r.positions[cell];
            if (sparse && position < 0) {
                r.above[cell] = (int32_t)n;
                r.tied[cell] = 0;
            } else {
                TYPED(compare)(scores, n, scores[position], r.above + cell, r.tied + cell, &ahead,
                               stride);
            }
        }
    }
}

static void TYPED(count)(const mlf_rows *rows)
{
    if (rows->row_starts)
        TYPED(count_rows)(*rows, 1);
    else
        TYPED(count_rows)(*rows, 0);
}
