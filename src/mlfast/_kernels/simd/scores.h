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

/* Reads up to 31 scores past the last row. */
static int TYPED(exceed_rows)(const REAL *scores, int64_t n_rows, int64_t n_labels,
                              const REAL *cuts, uint64_t *bits)
{
    SINT up[LANES] = {0};
    UINT down[LANES] = {0};
    for (int64_t row = 0; row < n_rows; row++) {
        for (int64_t first = 0; first < n_labels; first += 64) {
            int64_t n = least(n_labels - first, 64);
            uint64_t word = 0;
            for (int half = 0; half < 64 && half < n; half += 32) {
                for (int i = half; i < half + 32; i += LANES) {
                    prefetch((uintptr_t)(scores + i) + AHEAD);
                    TYPED(raise_maxima)(scores + i, up, down);
                }
                word |= (uint64_t)TYPED(greater)(scores + half, cuts + first + half) << half;
            }
            *bits++ = word & low_bits(n);
            scores += n;
        }
    }
    return TYPED(verdict)(up, down);
}

#undef LANES

static int TYPED(exceed)(const void *data, int64_t n_rows, int64_t n_labels, const void *cut_data,
                         uint64_t *bits)
{
    const REAL *scores = data, *cuts = cut_data;
    int64_t n_words = (n_labels + 63) / 64, safe = safe_rows(n_rows, n_labels);
    int64_t whole = 64 * (n_words - 1), rest = n_labels - whole;
    int found = TYPED(exceed_rows)(scores, safe, n_labels, cuts, bits);
    for (int64_t row = safe; row < n_rows; row++) {
        REAL copy[64] = {0};
        memcpy(copy, scores + row * n_labels + whole, (size_t)rest * sizeof *copy);
        found |= TYPED(exceed_rows)(scores + row * n_labels, 1, whole, cuts, bits + row * n_words);
        found |= TYPED(exceed_rows)(copy, 1, rest, cuts + whole, bits + (row + 1) * n_words - 1);
    }
    return found;
}
