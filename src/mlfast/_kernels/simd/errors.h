/* How far probabilities are from the truth. Included once for float and once for double. */

#ifndef RUN
#define RUN 16 /* probabilities of at least MLF_CLIP whose product cannot underflow */

#define BIT(i) ((uint64_t)1 << (i))
#define BIT_4(i) BIT(i), BIT(i + 1), BIT(i + 2), BIT(i + 3)
#define BIT_16(i) BIT_4(i), BIT_4(i + 4), BIT_4(i + 8), BIT_4(i + 12)
static const uint64_t single_bits[64] = {BIT_16(0), BIT_16(16), BIT_16(32), BIT_16(48)};

/* The cells of one word of a bit matrix. */
typedef struct {
    _Alignas(64) double probabilities[64];
    double likelihoods[64]; /* the probability that was given to the truth */
    double residuals[64];   /* the truth less the probability */
} word_errors;

INLINE double clip(double likelihood) { return MLF_CLIP > likelihood ? MLF_CLIP : likelihood; }

INLINE int32_t bin_of(double p)
{
    int32_t bin = (int32_t)(p * MLF_BINS);
    return bin < MLF_BINS - 1 ? bin : MLF_BINS - 1;
}

INLINE void add_to_bins(const word_errors *cells, int64_t n, double weight, int32_t width,
                        double *restrict sums)
{
    _Alignas(64) double amounts[64];
    uint32_t places[64];
    for (int32_t j = 0; j < (int32_t)n; j++) {
        places[j] = (uint32_t)(bin_of(cells->probabilities[j]) * width + j);
        amounts[j] = weight * cells->residuals[j];
    }
    UNROLL
    for (int64_t j = 0; j < n; j++)
        sums[places[j]] += amounts[j];
}
#endif

/* Turns NaN into 0, and keeps a score that is about to be refused from indexing outside the bins.
 * A choice between floats here would keep GCC from vectorising. */
INLINE REAL TYPED(within_unit)(REAL score)
{
    SINT bits = (SINT)TYPED(bits_of)(score) & -(SINT)(score > 0), one = (SINT)TYPED(bits_of)(1);
    bits = bits < one ? bits : one;
    memcpy(&score, &bits, sizeof score);
    return score;
}

INLINE void TYPED(errors_as)(const REAL *scores, int64_t n, uint64_t relevant, int logits,
                             word_errors *restrict out)
{
    for (int64_t j = 0; j < n; j++) {
        double p = TYPED(within_unit)(scores[j]), complement = 1 - p;
        if (logits)
            sigmoids(scores[j], &p, &complement);
        int is_relevant = (relevant & single_bits[j]) == single_bits[j];
        out->probabilities[j] = p;
        out->likelihoods[j] = is_relevant ? p : complement;
        out->residuals[j] = is_relevant ? complement : -p;
    }
}

INLINE void TYPED(errors_of_word)(const REAL *scores, int64_t n, uint64_t relevant, int logits,
                                  word_errors *restrict out)
{
    if (logits)
        TYPED(errors_as)(scores, n, relevant, 1, out);
    else
        TYPED(errors_as)(scores, n, relevant, 0, out);
}

static int64_t TYPED(list_errors)(const void *scores, int64_t n, const uint64_t *relevant,
                                  int logits, double *restrict losses, double *restrict residuals,
                                  int64_t *restrict bins)
{
    word_errors cells;
    int64_t n_clipped = 0;
    for (int64_t first = 0; first < n; first += 64) {
        int64_t size = least(64, n - first);
        TYPED(errors_of_word)((const REAL *)scores + first, size, *relevant++, logits, &cells);
        for (int64_t j = 0; j < size; j++) {
            n_clipped += cells.likelihoods[j] < MLF_CLIP;
            losses[first + j] = minus_log(clip(cells.likelihoods[j]), fabs(cells.residuals[j]));
            residuals[first + j] = cells.residuals[j];
            bins[first + j] = bin_of(cells.probabilities[j]);
        }
    }
    return n_clipped;
}

/* Adds up to RUN rows of one weight, in the n columns of one word. They share one logarithm, of
 * the product of their likelihoods. */
INLINE int64_t TYPED(sum_run)(const REAL *scores, int64_t n_rows, int64_t width, int64_t n,
                              const uint64_t *relevant, double weight, int logits,
                              double *restrict losses, double *restrict squares,
                              double *restrict residuals)
{
    word_errors cells;
    _Alignas(64) double products[64], rests[64]; /* rest = 1 - product */
    int64_t n_clipped = 0;
    for (int64_t j = 0; losses && j < n; j++)
        products[j] = 1, rests[j] = 0;
    for (; n_rows--; scores += width, relevant += (width + 63) / 64) {
        for (int64_t j = 0; j < n; j += 64 / sizeof *scores)
            prefetch((uintptr_t)(scores + j) + (uintptr_t)(RUN * width) * sizeof *scores);
        TYPED(errors_of_word)(scores, n, *relevant, logits, &cells);
        for (int64_t j = 0; losses && j < n; j++) {
            n_clipped += cells.likelihoods[j] < MLF_CLIP;
            products[j] *= clip(cells.likelihoods[j]);
            rests[j] += fabs(cells.residuals[j]) * (1 - rests[j]);
        }
        for (int64_t j = 0; squares && j < n; j++)
            squares[j] += weight * (cells.residuals[j] * cells.residuals[j]);
        if (residuals)
            add_to_bins(&cells, n, weight, (int32_t)width, residuals);
    }
    for (int64_t j = 0; losses && j < n; j++)
        losses[j] += weight * minus_log(products[j], rests[j]);
    return n_clipped;
}

static int64_t TYPED(sum_errors)(const void *scores, int64_t n_rows, int64_t width,
                                 const uint64_t *relevant, const double *weights, int logits,
                                 double *losses, double *squares, double *residuals)
{
    int64_t n_clipped = 0, n_words = (width + 63) / 64, run = weights ? 1 : RUN;
    for (int64_t row = 0; row < n_rows; row += run)
        for (int64_t j = 0; j < width; j += 64)
            n_clipped += TYPED(sum_run)(
                (const REAL *)scores + row * width + j, least(run, n_rows - row), width,
                least(64, width - j), relevant + row * n_words + j / 64, weights ? weights[row] : 1,
                logits, losses ? losses + j : NULL, squares ? squares + j : NULL,
                residuals ? residuals + j : NULL);
    return n_clipped;
}
