/* Checks of the primitives that read probabilities. Included once for float and once for double. */

#ifndef NEAR
#define NEAR(found, expected, size) (fabs((found) - (expected)) <= 4e-15 * (size) + 1e-300)
extern const mlf_primitives mlf_portable;
#endif

/* Logits of any kind, or probabilities among which are 0, 1, their neighbours, NaN and others. */
static REAL *TYPED(draw_probabilities)(int64_t n, int kind, int logits)
{
    const REAL odd[] = {0, -0.0, 1, TINY, 1 - EPSILON, 0x1p-52, 0x1p-53, 0.6, NAN, -3, INFINITY};
    REAL *scores = TYPED(draw_scores)(n, logits ? kind : UNIT);
    for (int64_t i = 0; kind != UNIT && i < n; i++) {
        if (logits && kind == SPREAD)
            scores[i] *= (REAL)draw(200);
        else if (!logits && draw(3) == 0)
            scores[i] = odd[draw(COUNT(odd))];
    }
    return scores;
}

static void TYPED(check_list_errors)(int64_t n, int kind)
{
    int logits = (int)draw(2);
    REAL *scores = TYPED(draw_probabilities)(n, kind, logits);
    uint64_t *relevant = draw_bits(1, n, 300);
    double *losses = TAKE(n, double), *residuals = TAKE(n, double);
    int64_t *bins = TAKE(n, int64_t);
    int64_t n_clipped =
        table->SUFFIX.list_errors(scores, n, relevant, logits, losses, residuals, bins);
    for (int64_t i = 0; i < n; i++) {
        double x = isnan(scores[i]) ? (logits ? -INFINITY : 0) : scores[i];
        double p = logits ? 1 / (1 + exp(-x)) : fmin(fmax(x, 0), 1);
        double rest = logits ? 1 / (1 + exp(x)) : 1 - p;
        int truth = bit_at(relevant, 0, 0, i);
        double right = truth ? p : rest, wrong = truth ? rest : p;
        double loss = right < 0.5 ? -log(fmax(right, MLF_CLIP)) : -log1p(-wrong);
        CHECK(NEAR(losses[i], loss, loss) && NEAR(residuals[i], truth ? rest : -p, wrong));
        CHECK(bins[i] == fmin(floor(p * MLF_BINS), MLF_BINS - 1));
        n_clipped -= right < MLF_CLIP;
    }
    CHECK(n_clipped == 0);
}

/* The sums are those of `list_errors`, and have the same bits as the portable ones. */
static void TYPED(check_sum_errors)(int64_t width, int kind)
{
    enum { N_LINES = 2 + MLF_BINS };
    if (width > 1025)
        return;
    int64_t n_rows = 1 + draw(40), size = N_LINES * width, n_clipped = 0;
    int logits = (int)draw(2), wanted = 1 + (int)draw(7);
    REAL *scores = TYPED(draw_probabilities)(n_rows * width, kind, logits);
    uint64_t *relevant = draw_bits(n_rows, width, 300);
    double *weights = draw(2) ? TAKE(n_rows, double) : NULL, *expected = TAKE(size, double);
    double *losses = TAKE(width, double), *residuals = TAKE(width, double), *sums[2];
    int64_t *bins = TAKE(width, int64_t);
    memset(expected, 0, (size_t)size * sizeof *expected);
    for (int64_t row = 0; row < n_rows; row++) {
        double weight = weights ? weights[row] = (double)draw(100) / 99 : 1;
        n_clipped += table->SUFFIX.list_errors(scores + row * width, width,
                                               relevant + row * words_for(width), logits, losses,
                                               residuals, bins);
        for (int64_t j = 0; j < width; j++) {
            expected[j] += (wanted & 1) * weight * losses[j];
            expected[width + j] += (wanted >> 1 & 1) * weight * residuals[j] * residuals[j];
            expected[(2 + bins[j]) * width + j] += (wanted >> 2) * weight * residuals[j];
        }
    }
    for (int i = 0; i < 2; i++) {
        double *own = sums[i] = memset(TAKE(size, double), 0, (size_t)size * sizeof *own);
        int64_t found = (i ? &mlf_portable : table)->SUFFIX.sum_errors(
            scores, n_rows, width, relevant, weights, logits, wanted & 1 ? own : NULL,
            wanted & 2 ? own + width : NULL, wanted & 4 ? own + 2 * width : NULL);
        CHECK(found == (wanted & 1) * n_clipped);
    }
    CHECK(memcmp(sums[0], sums[1], (size_t)size * sizeof(double)) == 0);
    for (int64_t i = 0; i < size; i++)
        CHECK(NEAR(sums[0][i], expected[i], fabs(expected[i])));
}
