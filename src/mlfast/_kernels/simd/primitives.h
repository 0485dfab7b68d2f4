/* The few loops that must be vectorised, built once per instruction set.
 *
 * portable.c, avx2.c, avx512.c and neon.c each define some inline operations and then include
 * table.h, which builds these loops from them. All give the same bits.
 *
 * A "bit matrix" has one bit per cell, and each row padded with zeros to whole 64-bit words.
 * No primitive reads outside the arrays that it is given; where one needs slack after an array of
 * ours, it says so.
 */
#ifndef MLF_PRIMITIVES_H
#define MLF_PRIMITIVES_H

#include <stdint.h>

#define MLF_SLACK 32 /* elements */
#define MLF_SHORT 16 /* the longest rows that `patterns` takes */
#define MLF_DEPTH 21 /* the places of a row that `highest` can find */
#define MLF_PAGE 512 /* scores */
#define MLF_LANES 64 /* resamples that are summed side by side */
#define MLF_BINS 15  /* equal parts of [0, 1], in which calibration is measured */
#define MLF_CLIP 0x1p-52 /* the least probability that a log loss counts with */

/* What `inspect` found. */
enum { MLF_HAS_NAN = 1, MLF_OUTSIDE_UNIT = 2 };

/* The tests of `cut`. */
enum { MLF_ABOVE_COLUMN, MLF_ABOVE_ROW, MLF_EQUAL_ROW };

/* Rows of scores, and the cells in them to rank. `above` and `tied` need slack. */
typedef struct {
    const void *scores;
    const int64_t *row_starts; /* NULL when every row is `width` long */
    int64_t width;             /* of the longest row */
    int64_t n_rows;
    const int64_t *cell_starts;
    const int64_t *positions; /* of each cell in its row; negative when it has no score */
    int64_t most;             /* rows with more cells than this are left to the caller */
    int32_t *above;           /* out: scores higher than the cell's */
    int32_t *tied;            /* out: scores equal to it, its own included */
} mlf_rows;

/* A curve's thresholds, which are sorted, distinct and followed by a NaN, and the index that finds
 * a score among them in a few steps. Curves share their arrays; these are offsets into them. */
typedef struct {
    int64_t start; /* of the thresholds */
    int64_t size;  /* the number of thresholds, without the NaN; below 2**31 - 1 */
    int64_t table; /* start of the index */
    int64_t ties;  /* from a count below a threshold to the one at it; size + ties < 2**32 */
    uint64_t tiny; /* the bits of the magnitude below which scores share the key of zero */
    uint64_t low;  /* keys below the first finite threshold and above the last */
    uint64_t high;
    int32_t shift; /* moves the highest bit of high - low to the top */
    int32_t bits;  /* the index cuts that range into 2**bits segments */
} mlf_curve;

/* Some pages of scores, or of their suffixes. A score's prefix is the high 16 bits of its float32,
 * and its suffix the low 16. */
typedef struct {
    const void *items;
    const double *weights; /* one for each item, or NULL */
    const int64_t *sizes; /* how many items each holds; page i starts at item i * MLF_PAGE */
    const int64_t *list;  /* the n pages in question */
    int64_t n;
} mlf_pages;

/* Fills pages that each hold scores of one group. Page 0 takes those that are not kept. */
typedef struct {
    const uint16_t *groups; /* of each prefix; if NULL, each is a group, and items are suffixes */
    const uint8_t *kept;    /* whether a group's scores are */
    uint32_t *dropped;      /* if not, the room that it has taken in page 0; starts as 0 */
    uint32_t *ends;         /* the place after each group's last item; starts as 0 */
    int64_t *owners;        /* the group of each page */
    void *items;
    double *weights;  /* one for each item, or NULL */
    uint32_t n_pages; /* starts as 1 */
} mlf_page_writer;

/* Scratch memory for `count_suffixes`. */
typedef struct {
    uint8_t bytes[1 << 16];
    int32_t before[1 << 13]; /* the sum of the counts before each eight */
    int wraps;               /* whether counts may outgrow their bytes; starts as 0 */
} mlf_histogram;

/* `count` and `patterns` also return what `inspect` finds in their scores. */
typedef struct {
    int (*inspect)(const void *scores, int64_t n);
    /* Sets the bits of the cells that pass a test against their column's or their row's cut, and
     * returns their number. Cuts by column need slack. */
    int64_t (*cut)(const void *scores, int64_t n_rows, int64_t width, const void *cuts, int test,
                   uint64_t *bits);
    int (*count)(const mlf_rows *rows);
    /* For each row, a number whose bit r says whether the label with r others above it is among
     * `bits`; or -1 if the row has ties. */
    int (*patterns)(const void *scores, int64_t n_rows, int64_t width, const uint64_t *bits,
                    int32_t *patterns);
    /* How many of n scores come before the one at `position` and equal it. */
    int64_t (*count_equal)(const void *scores, int64_t n, int64_t position);
    /* Does for one row what `count` and `order` do, given its scores in ascending order with NaN
     * last. `scratch` holds 2 * width + 256 scores. */
    void (*rank_sorted)(const mlf_rows *rows, int64_t row, const void *ascending, void *scratch,
                        int32_t *above, int32_t *tied, int32_t *source);
    /* out[i * stride + row] = the row's score that has places[i] others ahead of it, in descending
     * order without NaN; or -inf if the row has too few. Places are below MLF_DEPTH. */
    void (*highest)(const void *scores, int64_t n_rows, int64_t width, const int64_t *places,
                    int64_t n_places, void *out, int64_t stride);
    void (*index)(mlf_curve *curve, const void *thresholds, uint32_t *tables);
    /* The bin of each score: 2 * (offset of the first threshold not below it) + (1 if equal to that
     * one), or -1 for NaN. `which` picks each score's curve; NULL means the first for all.
     * `thresholds` needs slack. */
    void (*locate)(const mlf_curve *curves, const int64_t *which, const void *thresholds,
                   const uint32_t *tables, const void *scores, int64_t n, int64_t *bins);
    /* Counts each score just below the first threshold that is not below it, or at that one. NaN is
     * at the curve's NaN. `counts` holds doubles if there are weights, and otherwise uint32. The
     * scores are expected among the curve's thresholds from `first` up to `last`. */
    void (*count_bins)(const mlf_curve *curve, const void *thresholds, const uint32_t *tables,
                       const mlf_pages *pages, int64_t first, int64_t last, void *counts);
    /* Copies rows of scores, with NaN for the cells of a bit matrix, and 0.0 for -0.0. */
    void (*copy_negatives)(const void *scores, const uint64_t *relevant, int64_t n_rows,
                           int64_t width, void *out);
    /* Copies each column of such negatives to a line of `out`. The lines are `stride` bytes apart.
     * With `streams`, which suits more than the cache holds, that must be a multiple of 64. */
    void (*transpose_negatives)(const void *scores, const uint64_t *relevant, int64_t n_rows,
                                int64_t width, void *out, int64_t stride, int streams);
    /* Appends such negatives, and some more NaN, to their groups' pages. `weights` are the rows',
     * if the writer takes any. If it takes suffixes, `relevant` may be NULL, and then all scores
     * are appended as they are. */
    void (*append_negatives)(mlf_page_writer *writer, const void *scores, const uint64_t *relevant,
                             int64_t n_rows, int64_t width, const double *weights);
    /* For each probability, or logit: its log loss, its residual (the truth less the probability)
     * and its bin. NaN is a probability of 0, and one outside [0, 1] counts as the nearer end.
     * Returns how many losses MLF_CLIP limited. */
    int64_t (*list_errors)(const void *scores, int64_t n, const uint64_t *relevant, int logits,
                           double *losses, double *residuals, int64_t *bins);
    /* Adds those up by column: the losses, the squared residuals, and in a row for each bin the
     * residuals. `weights` and any of the sums may be NULL; without `losses` it returns 0.
     * `width` is below 2**27. */
    int64_t (*sum_errors)(const void *scores, int64_t n_rows, int64_t width,
                          const uint64_t *relevant, const double *weights, int logits,
                          double *losses, double *squares, double *residuals);
} mlf_score_primitives;

typedef struct {
    const char *name;
    /* Counting beats sorting up to about this many relevant labels per doubling of a row. */
    int count_limit;
    mlf_score_primitives f32, f64;
    /* Sets the bits of the cells equal to `a`, and of those equal to `b`, and counts both. */
    void (*match)(const void *cells, int64_t n_rows, int64_t n_labels, int itemsize, uint64_t a,
                  uint64_t b, uint64_t *bits_a, uint64_t *bits_b, int64_t counts[2]);
    /* Lists the columns of the `total` set bits, row by row. `columns` needs slack. */
    void (*list_bits)(const uint64_t *bits, int64_t n_rows, int64_t n_words, int64_t total,
                      int64_t *starts, int64_t *columns);
    void (*count_rows)(const uint64_t *bits, int64_t n_rows, int64_t n_words, double *counts);
    /* Adds to 64 * n_words sums the weight of each set bit's row, or 1 if `weights` is NULL. */
    void (*sum_columns)(const uint64_t *bits, int64_t n_rows, int64_t n_words,
                        const double *weights, double *sums);
    /* The weighted sum of the values that are not NaN, their weight, the weight of the NaN and
     * their number. `weights` may be NULL. */
    void (*sum_defined)(const double *values, const double *weights, int64_t n, double out[4]);
    /* For each group of rows and each lane, the sum of the rows' draws, each times its amount if
     * there are any. `rows` needs slack. */
    void (*sum_draws)(const uint8_t *draws, const int64_t *starts, int64_t n_groups,
                      const int32_t *rows, const double *amounts, double *sums);
    /* Puts each row's counted cells in order of `above`, equal ones staying as they were.
     * `source` gets the place in its row that each came from. All arrays need slack. */
    void (*order)(const mlf_rows *rows, int32_t *above, int32_t *tied, int32_t *source);
    /* For each ordered row: the sum of `above`, or -1 unless `tied` is 1 throughout; and the sum
     * of (place + 1) / (above + 1). `above` and `tied` need slack. */
    void (*sum_ranks)(const int64_t *starts, int64_t n_rows, const int32_t *above,
                      const int32_t *tied, double *totals, double *quotients);
    /* out[i][j] = the item at lines[j] + i * step, for i below `length`. The rows of `out` are
     * `stride` bytes apart. */
    void (*transpose)(const intptr_t *lines, int64_t n_lines, int64_t length, int64_t step,
                      int itemsize, void *out, int64_t stride);
    void (*widen_half)(const uint16_t *halves, int64_t n, float *out);
    /* Counts just below and at one or more thresholds the scores that share their prefix, of which
     * none is NaN. No threshold is -0.0. Returns the number above them all. */
    int64_t (*count_suffixes)(const mlf_pages *pages, const float *thresholds, int64_t size,
                              uint32_t *below, uint32_t *at, mlf_histogram *histogram);
} mlf_primitives;

/* A hint, for the loops outside these tables. The address need not be valid. */
static inline void mlf_prefetch(uintptr_t address)
{
#ifdef __GNUC__
    __builtin_prefetch((const void *)address);
#else
    (void)address;
#endif
}

/* The instruction sets that this machine can run, best first; NULL past the last. */
const mlf_primitives *mlf_available(int rank);

/* The most words of an index for n of a curve's thresholds. Its bits are numbered in 32 bits. */
static inline int64_t mlf_most_words(int64_t n, int64_t size)
{
    return (2 * n / 3 >> (size >> 27 ? 4 : 0)) + 1;
}

static inline int64_t mlf_index_size(int64_t size, int32_t *bits)
{
    *bits = 1;
    while (*bits < 14 && ((int64_t)(*bits < 6 ? 8 : 32) << *bits) < size)
        ++*bits;
    int64_t n_segments = (int64_t)1 << *bits;
    return n_segments + 2 + 2 * (n_segments + mlf_most_words(size, size) + 1);
}

#endif
