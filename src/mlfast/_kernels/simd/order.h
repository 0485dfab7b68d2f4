/* Puts the counted cells of each row in order of rank, and sums them. */

static void order(const mlf_rows *rows, int32_t *above, int32_t *tied, int32_t *source)
{
    const mlf_rows r = *rows;
    for (int64_t row = 0; row < r.n_rows; row++) {
        int64_t at = r.cell_starts[row], n = r.cell_starts[row + 1] - at;
        if (n > r.most)
            continue;
        /* The first two pack a count and a place into 31 bits. */
        if (n <= FEW && r.width < 1 << 22)
            order_few(r.above + at, r.tied + at, (int32_t)n, above + at, tied + at, source + at);
        else if (n <= 512 && r.width < 1 << 22)
            order_many(r.above + at, r.tied + at, (int32_t)n, above + at, tied + at, source + at);
        else
            order_plainly(r.above + at, r.tied + at, (int32_t)n, above + at, tied + at,
                          source + at);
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
    for (int64_t row = 0; row < n_rows; row++)
        sum_row(above + starts[row], tied + starts[row], (int32_t)(starts[row + 1] - starts[row]),
                totals + row, quotients + row);
}
