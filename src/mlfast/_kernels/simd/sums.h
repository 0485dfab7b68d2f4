/* Sums over rows. */

/* Four lanes are summed apart, whatever the instruction set. */
INLINE void sum_lanes(const double *values, const double *weights, int64_t n, double sums[4][4])
{
    static const double ones[4] = {1, 1, 1, 1};
    for (int64_t i = 0; i < n; i += 4) {
        prefetch((uintptr_t)(values + i) + AHEAD);
        add_defined(sums, values + i, weights ? weights + i : ones);
    }
}

static void sum_defined(const double *values, const double *weights, int64_t n, double out[4])
{
    double sums[4][4] = {{0}}, last_values[4] = {0}, last_weights[4] = {0};
    int64_t whole = n - n % 4;
    if (weights)
        sum_lanes(values, weights, whole, sums);
    else
        sum_lanes(values, NULL, whole, sums);
    for (int64_t i = whole; i < n; i++) {
        last_values[i - whole] = values[i];
        last_weights[i - whole] = weights ? weights[i] : 1;
    }
    sum_lanes(last_values, last_weights, 4, sums);
    for (int i = 0; i < 4; i++)
        out[i] = (sums[i][0] + sums[i][1]) + (sums[i][2] + sums[i][3]);
}

/* Fetches a row that is some way ahead, since the rows of a group lie anywhere. */
INLINE const uint8_t *draws_of(const uint8_t *draws, const int32_t *rows)
{
    prefetch((uintptr_t)draws + (uintptr_t)rows[MLF_SLACK] * MLF_LANES);
    return draws + (int64_t)*rows * MLF_LANES;
}

static void sum_draws(const uint8_t *draws, const int64_t *starts, int64_t n_groups,
                      const int32_t *rows, const double *amounts, double *restrict sums)
{
    for (int64_t group = 0; group < n_groups; group++, sums += MLF_LANES) {
        int64_t i = starts[group], last = starts[group + 1];
        for (int lane = 0; lane < MLF_LANES; lane++)
            sums[lane] = 0;
        for (; amounts && i < last; i++) {
            const uint8_t *drawn = draws_of(draws, rows + i);
            for (int lane = 0; lane < MLF_LANES; lane++)
                sums[lane] += amounts[i] * drawn[lane];
        }
        while (i < last) {
            uint16_t counts[MLF_LANES] = {0};
            /* So many bytes cannot overflow 16 bits. */
            for (int64_t stop = least(i + 256, last); i < stop; i++) {
                const uint8_t *drawn = draws_of(draws, rows + i);
                for (int lane = 0; lane < MLF_LANES; lane++)
                    counts[lane] += drawn[lane];
            }
            for (int lane = 0; lane < MLF_LANES; lane++)
                sums[lane] += counts[lane];
        }
    }
}
