/* Sums of per-row values. Four lanes are summed apart, whatever the instruction set. */

INLINE void sum_lanes(const double *values, const double *weights, int64_t n, double sums[4][4])
{
    static const double ones[4] = {1, 1, 1, 1};
    for (int64_t i = 0; i < n; i += 4)
        add_defined(sums, values + i, weights ? weights + i : ones);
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
