/* Finds the highest scores of many rows side by side. Included once for float and once for double.
 *
 * Each lane takes a row, and sorting networks do the rest, so the time is the same for any scores.
 */

#define ROWS (64 / (int)sizeof(REAL))

INLINE void TYPED(put_in_order)(REAL *first, REAL *second)
{
    REAL a = *first, b = *second;
    *first = a > b ? a : b;
    *second = a < b ? a : b;
}

/* Merges eight scores of each lane into its `depth` highest, which descend. It is only a network
 * once inlined, where `depth` is a constant. */
#ifdef __GNUC__
__attribute__((always_inline))
#endif
INLINE void TYPED(merge_eight)(REAL (*restrict best)[ROWS], REAL (*restrict eight)[ROWS], int depth,
                               REAL lowest)
{
    /* Batcher's odd-even merge sort. */
    const int pairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                              {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                              {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
    for (int lane = 0; lane < ROWS; lane++) {
        REAL fresh[8], all[MLF_DEPTH];
        UNROLL_FULLY
        for (int i = 0; i < 8; i++)
            fresh[i] = eight[i][lane] > lowest ? eight[i][lane] : lowest;
        UNROLL_FULLY
        for (int i = 0; i < 19; i++)
            TYPED(put_in_order)(fresh + pairs[i][0], fresh + pairs[i][1]);
        /* The higher of each opposite pair makes a bitonic sequence, here from the last place. */
        UNROLL_FULLY
        for (int i = 0; i < depth; i++) {
            REAL kept = best[depth - 1 - i][lane];
            all[i] = i >= 8 || kept > fresh[i] ? kept : fresh[i];
        }
        UNROLL_FULLY
        for (int level = 4; level >= 0; level--) {
            UNROLL_FULLY
            for (int i = 0; i < depth; i++)
                if (!(i >> level & 1) && i + (1 << level) < depth)
                    TYPED(put_in_order)(all + i + (1 << level), all + i);
        }
        UNROLL_FULLY
        for (int i = 0; i < depth; i++)
            best[depth - 1 - i][lane] = all[i];
    }
}

/* Transposes the eight columns from `first` on. Those that the rows lack get -inf. */
INLINE void TYPED(next_eight)(const intptr_t lines[ROWS], int64_t first, int64_t width,
                              REAL eight[8][ROWS])
{
    int64_t start = least(first, width - 8); /* the last eight overlap those before */
    if (start >= 0)
        for (int lane = 0; lane < ROWS; lane += 8)
            flip(lines + lane, start * (int64_t)sizeof(REAL), sizeof(REAL), (char *)&eight[0][lane],
                 sizeof eight[0]);
    else
        for (int64_t i = 0; i < width; i++)
            for (int lane = 0; lane < ROWS; lane++)
                eight[i - start][lane] = ((const REAL *)lines[lane])[i];
    for (int64_t i = 0; i < first - start; i++)
        for (int lane = 0; lane < ROWS; lane++)
            eight[i][lane] = -INFINITY;
}

static void TYPED(highest)(const void *data, int64_t n_rows, int64_t width, const int64_t *places,
                           int64_t n_places, void *out, int64_t stride)
{
    /* Hidden from gcc, which takes a maximum with a constant by a slow choice. */
    static const volatile REAL hidden = -INFINITY;
    const REAL *scores = data, lowest = hidden;
    int64_t deepest = 0;
    for (int64_t i = 0; i < n_places; i++)
        deepest = places[i] > deepest ? places[i] : deepest;
    for (int64_t row = 0; row < n_rows; row += ROWS) {
        _Alignas(64) REAL best[MLF_DEPTH][ROWS], eight[8][ROWS];
        intptr_t lines[ROWS];
        int64_t n = least(ROWS, n_rows - row);
        for (int lane = 0; lane < ROWS; lane++)
            lines[lane] = (intptr_t)(scores + (row + least(lane, n - 1)) * width);
        for (int i = 0; i < MLF_DEPTH; i++)
            for (int lane = 0; lane < ROWS; lane++)
                best[i][lane] = lowest;
        uintptr_t ahead = (uintptr_t)(scores + (row + n) * width) + AHEAD;
        for (int64_t first = 0; first < width; first += 8) {
            for (int line = 0; line < 8; line++, ahead += 64)
                prefetch(ahead);
            TYPED(next_eight)(lines, first, width, eight);
            /* A network for each usual k: up to 5, 10 and 20, and the place after it. */
            if (deepest < 6)
                TYPED(merge_eight)(best, eight, 6, lowest);
            else if (deepest < 11)
                TYPED(merge_eight)(best, eight, 11, lowest);
            else
                TYPED(merge_eight)(best, eight, MLF_DEPTH, lowest);
        }
        for (int64_t i = 0; i < n_places; i++)
            memcpy((REAL *)out + i * stride + row, best[places[i]], (size_t)n * sizeof(REAL));
    }
}

#undef ROWS
