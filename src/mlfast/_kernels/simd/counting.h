/* Loops that count the scores above others. Included once for float and once for double. */

#define PIECE (BATCH / (int)sizeof(REAL)) /* scores that become keys at a time */

typedef struct {
    REAL centre, scale;
} TYPED(spread);

/* Spreads the keys over the range of the first scores. A poor guess only means more recounts. */
static TYPED(spread) TYPED(guess_spread)(const REAL *scores, int64_t n)
{
    REAL low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < least(n, 256); i++) {
        low = scores[i] < low && scores[i] > -INFINITY ? scores[i] : low;
        high = scores[i] > high && scores[i] < INFINITY ? scores[i] : high;
    }
    REAL half = high / 2 - low / 2;
    TYPED(spread) spread = {low + half, half > 0x1p-100f ? 24000 / half : 0};
    return spread;
}

INLINE void TYPED(to_32_keys)(const REAL *scores, TYPED(spread) spread, int16_t *keys, SINT *up,
                              UINT *down)
{
    for (unsigned i = 0; i < 32; i += 64 / sizeof(REAL))
        TYPED(raise_maxima)(scores + i, up, down);
    TYPED(quantise)(scores, 32, spread.centre, spread.scale, keys);
}

/* Turns scores into keys, and returns what `inspect` would. */
INLINE int TYPED(to_keys)(const REAL *scores, int64_t n, TYPED(spread) spread, int16_t *keys)
{
    SINT up[64 / sizeof(REAL)] = {0};
    UINT down[64 / sizeof(REAL)] = {0};
    if (n < 32 || !KEYS_BY_HAND) { /* compilers do better with a loop for each job */
        TYPED(quantise)(scores, n, spread.centre, spread.scale, keys);
        return TYPED(inspect)(scores, n);
    }
    /* Whole cache lines between both ends. */
    TYPED(to_32_keys)(scores, spread, keys, up, down);
    for (int64_t i = 32 - (int64_t)((uintptr_t)scores % 64 / sizeof(REAL)); i + 32 < n; i += 32)
        TYPED(to_32_keys)(scores + i, spread, keys + i, up, down);
    TYPED(to_32_keys)(scores + n - 32, spread, keys + n - 32, up, down);
    return TYPED(verdict)(up, down);
}

/* The ways to count take the rows from `row` up to `stop`, and fetch those to come meanwhile.
 * Those that use keys return how many cells they had to count again, and add to `found`. */

/* Exactly, row by row. */
INLINE void TYPED(count_exactly)(const mlf_rows r, int64_t row, int64_t stop, int sparse)
{
    for (; row < stop; row++) {
        int64_t first = r.cell_starts[row], last = r.cell_starts[row + 1];
        if (last == first || last - first > r.most)
            continue;
        int64_t start = sparse ? r.row_starts[row] : row * r.width;
        int64_t n = sparse ? r.row_starts[row + 1] - start : r.width;
        const REAL *scores = (const REAL *)r.scores + start;
        uintptr_t ahead = (uintptr_t)(scores + n) + AHEAD;
        uintptr_t stride = (uint32_t)(36 * sizeof(REAL)) / (uint32_t)(last - first) + 1;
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

static void TYPED(recount)(const REAL *row, int64_t n, int64_t position, int32_t *above,
                           int32_t *tied)
{
    TYPED(compare)(row, n, row[position] + 0, above, tied, NULL, 0);
}

/* Short rows by their keys, in one loop over all cells: where a row ends could not be guessed. */
INLINE int64_t TYPED(count_short)(const mlf_rows r, int64_t row, int64_t stop, int64_t width,
                                  TYPED(spread) spread, int *found)
{
    const REAL *scores = (const REAL *)r.scores + row * r.width;
    int64_t first = r.cell_starts[row], n = r.cell_starts[stop] - first, n_tied = 0;
    uint16_t starts[PIECE + 128 + MLF_SLACK], start = 0;
    int16_t keys[PIECE + 128 + MLF_SLACK];
    for (; row < stop; row++, start += (uint16_t)r.width) {
        int64_t cell = r.cell_starts[row] - first, end = r.cell_starts[row + 1] - first;
        for (int i = 0; i < 16; i++)
            starts[cell + i] = start;
        for (cell += 16; cell < end; cell++)
            starts[cell] = start;
    }
    memset(keys + start, 0, MLF_SLACK * sizeof *keys);
    *found |= TYPED(to_keys)(scores, start, spread, keys);

    const int64_t *positions = r.positions + first;
    int32_t *above = r.above + first, *tied = r.tied + first;
    uintptr_t ahead = (uintptr_t)(scores + start) + AHEAD;
    uintptr_t step = start * sizeof(REAL) / (uintptr_t)(n + 1) + 1;
    uint16_t doubts[(PIECE + 128) / GROUP + 1][2]; /* a group, and a bit for each of its cells */
    int64_t n_doubts = 0;
    /* The last group is filled up with cells that mean nothing. */
    int64_t last[GROUP] = {0};
    for (int64_t cell = n - n % GROUP; cell < n; cell++)
        last[cell % GROUP] = positions[cell];
    memset(starts + n, 0, GROUP * sizeof *starts);
    for (int64_t cell = 0; cell < n; cell += GROUP, ahead += GROUP * step) {
        const int64_t *places = cell + GROUP <= n ? positions + cell : last;
        const int16_t *own[GROUP];
        int16_t pivots[GROUP];
        for (unsigned line = 0; line < GROUP * 3 * sizeof(REAL) / 8; line++)
            prefetch(ahead + 64 * line);
        for (int i = 0; i < GROUP; i++) {
            own[i] = keys + starts[cell + i];
            pivots[i] = own[i][places[i]];
        }
        int unsure = compare_group(own, pivots, width, above + cell, tied + cell);
        /* Noted for later, since a branch here would wait for the whole comparison. */
        doubts[n_doubts][0] = (uint16_t)cell, doubts[n_doubts][1] = (uint16_t)unsure;
        n_doubts += unsure != 0;
    }
    for (int64_t doubt = 0; doubt < n_doubts; doubt++)
        for (unsigned unsure = doubts[doubt][1]; unsure; unsure &= unsure - 1, n_tied++) {
            int64_t i = doubts[doubt][0] + lowest_bit(unsure);
            if (i >= n)
                break;
            TYPED(recount)(scores + starts[i], r.width, positions[i], above + i, tied + i);
        }
    return n_tied;
}

/* Long rows by their keys, a piece at a time. */
static int64_t TYPED(count_long)(const mlf_rows *rows, int64_t row, TYPED(spread) spread,
                                 int *found)
{
    const mlf_rows r = *rows;
    const REAL *scores = (const REAL *)r.scores + row * r.width;
    int64_t first = r.cell_starts[row], n = r.cell_starts[row + 1] - first, n_tied = 0;
    const int64_t *positions = r.positions + first;
    int32_t *above = r.above + first, *tied = r.tied + first;
    REAL pivots[512];
    int16_t pivot_keys[512], keys[PIECE + MLF_SLACK];
    if (n < 3 || n > least(r.most, 512)) {
        TYPED(count_exactly)(r, row, row + 1, 0);
        *found |= TYPED(inspect)(scores, r.width);
        return 0;
    }
    for (int64_t cell = 0; cell < n; cell++) {
        pivots[cell] = scores[positions[cell]];
        above[cell] = tied[cell] = 0;
    }
    TYPED(quantise)(pivots, n, spread.centre, spread.scale, pivot_keys);
    for (int64_t start = 0; start < r.width; start += PIECE) {
        int64_t size = least(PIECE, r.width - start);
        uintptr_t ahead = (uintptr_t)(scores + start + size) + AHEAD;
        uint32_t lines = (uint32_t)(size * sizeof(REAL) / 64) / (uint32_t)n + 1;
        *found |= TYPED(to_keys)(scores + start, size, spread, keys);
        for (int i = 0; i < MLF_SLACK; i++)
            keys[size + i] = INT16_MIN;
        for (int64_t cell = 0; cell < n; cell++) {
            for (uint32_t line = 0; line < lines; line++, ahead += 64)
                prefetch(ahead);
            uint32_t counts = compare_keys(keys, size, pivot_keys[cell]);
            above[cell] += (int32_t)(counts & 0xFFFF);
            tied[cell] += (int32_t)(counts >> 16);
        }
    }
    for (int64_t cell = 0; cell < n; cell++)
        if (tied[cell] != 1) {
            TYPED(recount)(scores, r.width, positions[cell], above + cell, tied + cell);
            n_tied++;
        }
    return n_tied;
}

static int64_t TYPED(count_by_keys)(const mlf_rows *rows, int64_t row, int64_t stop,
                                    TYPED(spread) spread, int *found)
{
    int64_t n_tied = 0, rest = rows->width & 31;
    /* Each case tells the compiler how many whole groups of 32 a row has. */
    switch (rows->width <= rows->most ? rows->width / 32 : -1) {
    case 0: return TYPED(count_short)(*rows, row, stop, rest, spread, found);
    case 1: return TYPED(count_short)(*rows, row, stop, 32 + rest, spread, found);
    case 2: return TYPED(count_short)(*rows, row, stop, 64 + rest, spread, found);
    case 3: return TYPED(count_short)(*rows, row, stop, 96 + rest, spread, found);
    }
    for (; row < stop; row++)
        n_tied += TYPED(count_long)(rows, row, spread, found);
    return n_tied;
}

static int TYPED(count)(const mlf_rows *rows)
{
    const REAL *scores = rows->scores;
    int64_t width = rows->width, step = PIECE / (width + 1) + 1, n_cells = 0, n_tied = 0;
    int found = 0, sparse = rows->row_starts != NULL, by_keys = 1;
    TYPED(spread) spread = TYPED(guess_spread)(scores, sparse ? 0 : rows->n_rows * width);
    for (int64_t row = 0; row < rows->n_rows; row += step) {
        int64_t stop = least(row + step, rows->n_rows);
        if (sparse) {
            const int64_t *starts = rows->row_starts;
            TYPED(count_exactly)(*rows, row, stop, 1);
            found |= TYPED(inspect)(scores + starts[row], starts[stop] - starts[row]);
        } else if (by_keys && spread.scale > 0) {
            n_tied += TYPED(count_by_keys)(rows, row, stop, spread, &found);
        } else {
            TYPED(count_exactly)(*rows, row, stop, 0);
            found |= TYPED(inspect)(scores + row * width, (stop - row) * width);
        }
        /* Keys stop paying once a quarter of the cells are counted twice. */
        n_cells += rows->cell_starts[stop] - rows->cell_starts[row];
        by_keys &= 4 * n_tied <= n_cells + 64;
    }
    return found;
}

#undef PIECE

static int64_t TYPED(count_equal)(const void *data, int64_t n, int64_t position)
{
    const REAL *scores = data, own = scores[position];
    int64_t equal = 0;
    if (n < 32 || own == 0) { /* which has two spellings */
        int32_t above, tied;
        TYPED(compare)(scores, position, own + 0, &above, &tied, NULL, 0);
        return tied;
    }
    /* Going on to a round number spares a short row a loop whose end could not be guessed. */
    for (int64_t next = 0; next < least(n, position | 127); next += 32) {
        int64_t i = least(next, n - 32), before = least(position - next, 32);
        uint64_t same = equal_word((const char *)(scores + i), 32, sizeof own, TYPED(bits_of)(own));
        equal += popcount(same >> (next - i) & (((uint64_t)1 << (before > 0 ? before : 0)) - 1));
    }
    return equal;
}
