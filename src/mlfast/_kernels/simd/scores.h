/* Loops over rows of scores. Included once for float and once for double. */

static inline UINT TYPED(bits_of)(REAL score)
{
    UINT bits;
    memcpy(&bits, &score, sizeof bits);
    return bits;
}

/* As integers, positive floats rise towards +NaN when signed, and negative ones towards -NaN when
 * unsigned. Two maxima therefore answer both of `inspect`'s questions. */
#define LANES (64 / (int)sizeof(REAL))

INLINE int TYPED(verdict)(const SINT up[LANES], const UINT down[LANES])
{
    SINT highest = 0;
    UINT lowest = 0;
    for (int i = 0; i < LANES; i++) {
        highest = up[i] > highest ? up[i] : highest;
        lowest = down[i] > lowest ? down[i] : lowest;
    }
    int nan = (UINT)highest > TYPED(bits_of)(INFINITY) || lowest > TYPED(bits_of)(-INFINITY);
    int outside = (UINT)highest > TYPED(bits_of)(1) || lowest > TYPED(bits_of)(-0.0f);
    return nan * MLF_HAS_NAN | outside * MLF_OUTSIDE_UNIT;
}

#ifdef PLAIN_INSPECT
/* The form that compilers vectorise best, where they have no maximum of integers. */
static int TYPED(inspect)(const void *data, int64_t n)
{
    const REAL *scores = data;
    SINT nan = 0, outside = 0;
    for (int64_t i = 0; i < n; i++) {
        nan |= -(SINT)(scores[i] != scores[i]);
        outside |= -(SINT)(scores[i] < 0) | -(SINT)(scores[i] > 1);
    }
    return (nan != 0) * MLF_HAS_NAN | (outside != 0) * MLF_OUTSIDE_UNIT;
}
#else
static int TYPED(inspect)(const void *data, int64_t n)
{
    const REAL *scores = data;
    SINT up[LANES] = {0};
    UINT down[LANES] = {0};
    REAL few[LANES] = {0};
    /* The whole cache lines, and then both ends. */
    int64_t skip = (int64_t)((0 - (uintptr_t)scores) % 64 / sizeof(REAL));
    for (int64_t i = skip; i + LANES < n; i += LANES)
        TYPED(raise_maxima)(scores + i, up, down);
    if (0 < n && n < LANES)
        memcpy(few, scores, (size_t)n * sizeof *few);
    TYPED(raise_maxima)(n < LANES ? few : scores, up, down);
    TYPED(raise_maxima)(n < LANES ? few : scores + n - LANES, up, down);
    return TYPED(verdict)(up, down);
}
#endif

#undef LANES

/* A bit for each of the 32 scores from `first` on that passes the test. */
INLINE uint64_t TYPED(test_32)(const REAL *row, int64_t first, const REAL *cuts, int test)
{
    REAL same[32], equal[32];
    if (test == MLF_ABOVE_COLUMN) {
        for (unsigned line = 0; line < sizeof same; line += 64)
            prefetch((uintptr_t)(row + first) + AHEAD + line);
        return TYPED(greater)(row + first, cuts + first);
    }
    for (int i = 0; i < 32; i++) {
        same[i] = test == MLF_EQUAL_ROW ? 0 : *cuts;
        equal[i] = row[first + i] == *cuts ? 1 : 0;
    }
    return TYPED(greater)(test == MLF_EQUAL_ROW ? equal : row + first, same);
}

/* The same for the last 32 scores of a row, of which those past a multiple of 32 are needed.
 * An instruction set whose vectors make it worthwhile defines `greater_8`, for 8 items. */
INLINE uint64_t TYPED(test_last)(const REAL *row, int64_t width, const REAL *cuts, int test)
{
#ifdef HAS_GREATER_8
    if (test != MLF_EQUAL_ROW && (width - 1) % 32 < 8) {
        REAL same[8];
        for (int i = 0; i < 8; i++)
            same[i] = *cuts;
        cuts = test == MLF_ABOVE_ROW ? same : cuts + width - 8;
        return (uint64_t)TYPED(greater_8)(row + width - 8, cuts) << 24;
    }
#endif
    return TYPED(test_32)(row, width - 32, cuts, test);
}

INLINE int64_t TYPED(test_rows)(const REAL *scores, int64_t n_rows, int64_t width, const REAL *cuts,
                                int test, uint64_t *restrict bits)
{
    int64_t whole = (width - 1) & ~63, rest = width - whole, total = 0;
    int step = test != MLF_ABOVE_COLUMN;
    if (width < 32) {
        REAL copy[32] = {0};
        for (int64_t row = 0, safe = safe_rows(n_rows, width); row < n_rows; row++, cuts += step) {
            const REAL *own = scores + row * width;
            own = row < safe ? own : memcpy(copy, own, (size_t)width * sizeof *own);
            total += popcount(bits[row] = TYPED(test_32)(own, 0, cuts, test) & low_bits(width));
        }
        return total;
    }
    for (int64_t row = 0; row < n_rows; row++, scores += width, cuts += step) {
        prefetch((uintptr_t)bits + 1024);
        if (test == MLF_EQUAL_ROW && row + 16 < n_rows && !isnan(cuts[16]))
            for (int64_t i = 0; i < least(width * (int64_t)sizeof(REAL), 1024); i += 64)
                prefetch((uintptr_t)(scores + 16 * width) + (uintptr_t)i);
        if (test == MLF_EQUAL_ROW && isnan(*cuts)) { /* as most are, where ties are rare */
            for (int64_t i = 0; i < width; i += 64)
                *bits++ = 0;
            continue;
        }
        for (int64_t i = 0; i < whole; i += 64)
            total += popcount(*bits++ = TYPED(test_32)(scores, i, cuts, test) |
                                        TYPED(test_32)(scores, i + 32, cuts, test) << 32);
        uint64_t last = TYPED(test_last)(scores, width, cuts, test) << 32 >> (64 - rest);
        last |= rest > 32 ? TYPED(test_32)(scores, whole, cuts, test) : 0;
        total += popcount(*bits++ = last);
    }
    return total;
}

static int64_t TYPED(cut)(const void *scores, int64_t n_rows, int64_t width, const void *cuts,
                          int test, uint64_t *bits)
{
    switch (test) {
    case MLF_ABOVE_ROW: return TYPED(test_rows)(scores, n_rows, width, cuts, MLF_ABOVE_ROW, bits);
    case MLF_EQUAL_ROW: return TYPED(test_rows)(scores, n_rows, width, cuts, MLF_EQUAL_ROW, bits);
    default: return TYPED(test_rows)(scores, n_rows, width, cuts, MLF_ABOVE_COLUMN, bits);
    }
}
