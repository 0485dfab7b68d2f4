/* Puts the counted cells of each row in order of rank. */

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
