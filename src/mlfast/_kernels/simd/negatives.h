/* Copies of the negatives of dense rows, in which the relevant cells are NaN. Included once for
 * float and once for double. */
#ifndef MLF_NEGATIVES_H
#define MLF_NEGATIVES_H

#define STRIP 16 /* rows that are transposed at a time, which fills whole cache lines */

#define BITS_FROM(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
static const uint32_t LANE_BITS[32] = {BITS_FROM(0),  BITS_FROM(4),  BITS_FROM(8),  BITS_FROM(12),
                                       BITS_FROM(16), BITS_FROM(20), BITS_FROM(24), BITS_FROM(28)};

/* The 32 bits of a row from a column that is a multiple of 32. */
INLINE uint32_t bits_from(const uint64_t *row, int64_t column)
{
    return (uint32_t)(row[column >> 6] >> (column & 32));
}
#endif

/* Adding zero turns -0.0 into 0.0. */
INLINE void TYPED(hide_relevant)(const REAL *scores, uint32_t bits, int64_t n, REAL *restrict out)
{
    for (int i = 0; i < n; i++)
        out[i] = scores[i] + (bits & LANE_BITS[i] ? NAN : 0);
}

static void TYPED(copy_negatives)(const void *data, const uint64_t *relevant, int64_t n_rows,
                                  int64_t width, void *restrict out)
{
    const REAL *scores = data, *end = scores + n_rows * width;
    REAL *negatives = out;
    if (width == 1) {
        for (int64_t row = 0; row < n_rows; row++)
            negatives[row] = scores[row] + ((uint32_t)relevant[row] ? NAN : 0);
        return;
    }
    for (int64_t row = 0; row < n_rows; row++, relevant += (width + 63) / 64)
        for (int64_t first = 0, n; first < width; first += n, scores += n, negatives += n) {
            n = least(32, width - first);
            /* What spills into the next row is written again. */
            if (end - scores >= 32)
                TYPED(hide_relevant)(scores, bits_from(relevant, first), 32, negatives);
            else
                TYPED(hide_relevant)(scores, bits_from(relevant, first), n, negatives);
        }
}

/* Transposes n of the 8 columns from `scores`, whose bits in each row start at `shift`. */
INLINE void TYPED(transpose_columns)(const REAL *scores, int64_t width, const uint32_t bits[STRIP],
                                     int shift, int64_t n, char *out, int64_t stride, int streams)
{
#ifdef HAS_STREAM_COLUMNS
    if (streams && sizeof(REAL) == 4) {
        stream_columns((const float *)scores, width, bits, shift, n, out, stride);
        return;
    }
#endif
    (void)streams;
    UINT columns[8][STRIP];
    intptr_t rows[STRIP];
    EACH(i, STRIP) rows[i] = (intptr_t)(scores + i * width);
    EACH(half, 2)
        flip(rows + 8 * half, 0, sizeof(REAL), (char *)(columns[0] + 8 * half), sizeof *columns);
    for (int j = 0; j < n; j++, out += stride) {
        prefetch((uintptr_t)out + 2 * sizeof *columns);
        for (int i = 0; i < STRIP; i++) /* all ones are a NaN */
            columns[j][i] |= 0 - (UINT)(bits[i] >> (shift + j) & 1);
        memcpy(out, columns[j], sizeof *columns);
    }
}

/* Reads up to 7 scores past the last row. */
INLINE void TYPED(transpose_strip)(const REAL *scores, const uint64_t *relevant, int64_t width,
                                   char *out, int64_t stride, int streams)
{
    uintptr_t upcoming = (uintptr_t)(scores + STRIP * width) + AHEAD;
    for (int64_t first = 0; first < width; first += 32) {
        uint32_t bits[STRIP];
        for (int i = 0; i < STRIP; i++)
            bits[i] = bits_from(relevant + i * ((width + 63) / 64), first);
        for (int shift = 0; shift < least(32, width - first); shift += 8) {
            int64_t column = first + shift, n = least(8, width - column);
            for (int64_t i = 0; i < n * STRIP * (int64_t)sizeof(REAL); i += 64, upcoming += 64)
                prefetch(upcoming);
            TYPED(transpose_columns)(scores + column, width, bits, shift, n, out + column * stride,
                                     stride, streams);
        }
    }
}

static void TYPED(transpose_negatives)(const void *data, const uint64_t *relevant, int64_t n_rows,
                                       int64_t width, void *out, int64_t stride, int streams)
{
    const REAL *scores = data;
    int64_t n_words = (width + 63) / 64, safe = n_rows - (width % 8 ? (7 + width) / width : 0);
    for (int64_t row = 0, n; row < n_rows; row += n, scores += n * width, relevant += n * n_words) {
        char *lines = (char *)out + row * (int64_t)sizeof(REAL);
        int64_t unaligned = streams ? (int64_t)((0 - (uintptr_t)lines) % 64 / sizeof(REAL)) : 0;
        n = least(unaligned ? unaligned : STRIP, n_rows - row);
        if (n == STRIP && row + n <= safe) {
            TYPED(transpose_strip)(scores, relevant, width, lines, stride, streams);
            continue;
        }
        for (int64_t j = 0; j < width; j++, lines += stride)
            for (int64_t i = 0; i < n; i++) {
                uint64_t bit = relevant[i * n_words + j / 64] >> j % 64 & 1;
                ((REAL *)lines)[i] = scores[i * width + j] + (bit ? NAN : 0);
            }
    }
#ifdef HAS_STREAM_COLUMNS
    finish_streams();
#endif
}
