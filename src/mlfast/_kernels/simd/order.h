/* Puts the counted cells of each row in order of rank, and sums them. */

static inline void order_plainly(const int32_t *above_in, const int32_t *tied_in, int32_t n,
                                 int32_t *above, int32_t *tied, int32_t *source)
{
    for (int32_t i = 0; i < n; i++) {
        int32_t place = 0;
        for (int32_t j = 0; j < n; j++)
            place += above_in[j] - (j < i) < above_in[i];
        above[place] = above_in[i];
        tied[place] = tied_in[i];
        source[place] = i;
    }
}

#ifndef HAS_ORDER_FOUR
#define FEW 8

/* Orders those of four rows that have at most FEW cells. May write junk after a row's start. */
INLINE void order_four(const int64_t starts[5], const int32_t *above_in, const int32_t *tied_in,
                       int32_t *above, int32_t *tied, int32_t *source)
{
    for (int row = 0; row < 4; row++) {
        int64_t at = starts[row], n = starts[row + 1] - at;
        if (n <= FEW)
            order_plainly(above_in + at, tied_in + at, (int32_t)n, above + at, tied + at,
                          source + at);
    }
}

/* Orders one row of at most 512 cells. */
#define order_many order_plainly
#endif

/* Lists those of at most 256 rows that were not among the first `done`, or have over FEW cells. */
INLINE int64_t list_left(const int64_t *starts, int64_t done, int64_t n_rows, uint8_t left[257])
{
    int64_t n = 0;
    UNROLL
    for (int64_t row = 0; row < done; row++) {
        left[n] = (uint8_t)row;
        n += starts[row + 1] - starts[row] > FEW;
    }
    while (done < n_rows)
        left[n++] = (uint8_t)done++;
    return n;
}

static void order(const mlf_rows *rows, int32_t *above, int32_t *tied, int32_t *source)
{
    const mlf_rows r = *rows;
    int packs = r.width < 1 << 22; /* whether a count and a place fit into 31 bits */
    for (int64_t first = 0; first < r.n_rows; first += 256) {
        const int64_t *starts = r.cell_starts + first, n_rows = least(256, r.n_rows - first);
        int64_t row = 0;
        uint8_t left[257];
        for (; packs && r.most >= FEW && row + 4 <= n_rows; row += 4) /* or some are uncounted */
            order_four(starts + row, r.above, r.tied, above, tied, source);
        for (int64_t i = 0, n_left = list_left(starts, row, n_rows, left); i < n_left; i++) {
            int64_t at = starts[left[i]], n = starts[left[i] + 1] - at;
            if (n > r.most)
                continue;
            if (packs && n <= 512)
                order_many(r.above + at, r.tied + at, (int32_t)n, above + at, tied + at,
                           source + at);
            else
                order_plainly(r.above + at, r.tied + at, (int32_t)n, above + at, tied + at,
                              source + at);
        }
    }
}

#ifndef HAS_LIST_TAKEN
/* Lists the places of those of n slots that are not 0, and what they hold less 1. Returns how
 * many there are. */
INLINE int64_t list_taken(const int32_t *slots, int32_t n, int32_t *places, int32_t *held)
{
    int64_t found = 0;
    while (n && !slots[n - 1]) /* or the last would write past the list */
        n--;
    UNROLL
    for (int32_t i = 0; i < n; i++) {
        places[found] = i;
        found += slots[i] != 0;
    }
    UNROLL
    for (int64_t i = 0; i < found; i++)
        held[i] = slots[places[i]] - 1;
    return found;
}
#endif

/* These two order many cells whose counts are at most n, through n + 1 slots. */

/* For counts that differ and are below n. On any others it gives up, and returns 0. */
INLINE int order_distinct(const int32_t *counts, int64_t n_cells, int32_t n, int32_t *slots,
                          int32_t *above, int32_t *source)
{
    memset(slots, 0, ((size_t)n + 1) * sizeof *slots);
    UNROLL
    for (int32_t i = 0; i < n_cells; i++)
        slots[counts[i]] = i + 1;
    return !slots[n] && list_taken(slots, n, above, source) == n_cells;
}

/* A counting sort, which keeps equal cells as they were. */
INLINE void order_by_counting(const int32_t *counts, int64_t n_cells, int32_t n, int32_t *slots,
                              int32_t *above, int32_t *source)
{
    memset(slots, 0, ((size_t)n + 1) * sizeof *slots);
    for (int64_t i = 0; i < n_cells; i++)
        slots[counts[i]]++;
    for (int64_t i = 0, total = 0; i <= n; i++) {
        total += slots[i];
        slots[i] = (int32_t)total - slots[i];
    }
    for (int32_t i = 0; i < n_cells; i++) {
        int32_t count = counts[i], place = slots[count]++;
        above[place] = count;
        source[place] = i;
    }
}

#ifndef HAS_SUM_ROW
/* Quotients are summed in four lanes, whatever the instruction set. */
INLINE void sum_row(const int32_t *above, const int32_t *tied, int32_t n, double *total,
                    double *quotients)
{
    double lanes[4] = {0};
    int64_t sum = 0;
    int32_t odd = 0;
    for (int32_t i = 0; i < n; i++) {
        lanes[i & 3] += (double)(i + 1) / (above[i] + 1.0);
        sum += above[i];
        odd |= tied[i] ^ 1;
    }
    *total = odd ? -1 : (double)sum;
    *quotients = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}
#endif

static void sum_ranks(const int64_t *starts, int64_t n_rows, const int32_t *above,
                      const int32_t *tied, double *totals, double *quotients)
{
    for (; n_rows > 0; n_rows -= 256, starts += 256, totals += 256, quotients += 256) {
        int64_t done = 0, some = least(256, n_rows);
        uint8_t left[257];
#ifdef HAS_SUM_FOUR
        for (; done + 4 <= some; done += 4)
            sum_four(starts + done, above, tied, totals + done, quotients + done);
#endif
        for (int64_t i = 0, n_left = list_left(starts, done, some, left); i < n_left; i++) {
            int64_t row = left[i], at = starts[row];
            sum_row(above + at, tied + at, (int32_t)(starts[row + 1] - at), totals + row,
                    quotients + row);
        }
    }
}
