/* Ranks a row's cells in a sorted copy of it. Included once for float and once for double. */

/* Each level holds every 32nd score of the one before, so a step down is one `compare`. */
typedef struct {
    REAL *levels[8];
    int32_t sizes[8];
    int depth;
} TYPED(tree);

INLINE TYPED(tree) TYPED(plant)(const REAL *ascending, int32_t n, REAL *scratch)
{
    TYPED(tree) tree = {{scratch + (0 - (uintptr_t)scratch) % 64 / sizeof(REAL)}, {n}, 0};
    memcpy(tree.levels[0], ascending, (size_t)n * sizeof(REAL));
    for (;;) {
        REAL *level = tree.levels[tree.depth];
        int64_t size = tree.sizes[tree.depth], fewer = (size + 31) / 32;
        for (int i = 0; i < 32; i++)
            level[size + i] = INFINITY;
        if (size <= 32)
            return tree;
        tree.levels[++tree.depth] = level + 32 * fewer;
        tree.sizes[tree.depth] = (int32_t)fewer;
        for (int64_t i = 0; i < fewer; i++)
            level[32 * fewer + i] = level[32 * i];
    }
}

#ifndef HAS_ROOT
/* How many of 32 ascending scores are above each pivot, or 31 if all are. The other two arrays
 * have room for a multiple of 16. */
INLINE void TYPED(above_in_root)(const REAL *root, const REAL *pivots, int64_t n, int32_t *above)
{
    int32_t tied;
    UNROLL
    for (int64_t i = 0; i < n; i++)
        TYPED(compare)(root, 32, pivots[i], above + i, &tied, NULL, 0);
}
#endif

/* Counts the scores above each of at most 256 cells. */
INLINE void TYPED(descend)(const TYPED(tree) *tree, const REAL *scores, const int64_t *positions,
                           int64_t n_cells, int32_t *above)
{
    REAL pivots[256];
    int32_t own[256], places[256], higher[256], tied;
    for (int64_t i = 0; i < n_cells; i++) {
        own[i] = (int32_t)positions[i];
        places[i] = own[i] < 0 ? 0 : own[i];
    }
    UNROLL
    for (int64_t i = 0; i < n_cells; i++)
        pivots[i] = scores[places[i]] + 0;
    for (int64_t i = n_cells; i % 16; i++) /* the steps below take whole groups */
        pivots[i] = 0;
    for (int64_t i = 0; i < ((n_cells + 15) & ~15); i++)
        places[i] = 0;
    for (int depth = tree->depth; depth >= 0; depth--) {
        const REAL *level = tree->levels[depth];
        int32_t last = tree->sizes[depth] - 1;
        if (depth == tree->depth) {
            TYPED(above_in_root)(level, pivots, n_cells, higher);
        } else {
            for (int64_t first = 0; first < n_cells; first += 8) {
                prefetch((uintptr_t)(positions + first) + AHEAD);
                prefetch((uintptr_t)(above + first) + AHEAD);
                for (int64_t i = first; i < first + 8; i++)
                    TYPED(compare)(level + places[i], 32, pivots[i], higher + i, &tied, NULL, 0);
            }
        }
        for (int64_t i = 0; i < n_cells; i++) {
            int32_t place = places[i] + (higher[i] < 31 ? 31 - higher[i] : 0);
            places[i] = (place < last ? place : last) << (depth ? 5 : 0);
        }
    }
    for (int32_t i = 0, n = tree->sizes[0]; i < n_cells; i++)
        above[i] = own[i] < 0 ? n : n - 1 - places[i];
}

static void TYPED(rank_sorted)(const mlf_rows *rows, int64_t row, const void *data, void *scratch,
                               int32_t *above, int32_t *tied, int32_t *source)
{
    const REAL *ascending = data;
    int64_t start = rows->row_starts ? rows->row_starts[row] : row * rows->width;
    int64_t first = rows->cell_starts[row], n_cells = rows->cell_starts[row + 1] - first;
    int32_t n = (int32_t)(rows->row_starts ? rows->row_starts[row + 1] - start : rows->width);
    int32_t *counted = tied + first, *slots = scratch, repeats = 0;
    while (n && ascending[n - 1] != ascending[n - 1])
        n--;
    for (int32_t i = 1; i < n; i++)
        repeats |= ascending[i] == ascending[i - 1];

    TYPED(tree) tree = TYPED(plant)(ascending, n, scratch);
    for (int64_t i = 0; n && i < n_cells; i += 256)
        TYPED(descend)(&tree, (const REAL *)rows->scores + start, rows->positions + first + i,
                       least(256, n_cells - i), counted + i);
    if (!n)
        memset(counted, 0, (size_t)n_cells * sizeof *counted);

    above += first, tied += first, source += first;
    if (repeats || !order_distinct(counted, n_cells, n, slots, above, source))
        order_by_counting(counted, n_cells, n, slots, above, source);
    if (!repeats) {
        for (int64_t i = 0; i < n_cells; i++)
            tied[i] = above[i] < n;
        return;
    }
    /* Now `slots` takes the size of the tie group that has so many scores above it. */
    slots[n - 1] = 1, slots[n] = 0;
    for (int32_t i = 1, run = 1; i < n; i++)
        slots[n - 1 - i] = run = run * (ascending[i] == ascending[i - 1]) + 1;
    for (int64_t i = 0; i < n_cells; i++)
        tied[i] = slots[above[i]];
}
