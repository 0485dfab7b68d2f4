/* Loops that make and read bit matrices. */

#ifndef HAS_WORDS
INLINE uint64_t equal_half(const char *cells, int itemsize, uint64_t value)
{
    switch (itemsize) {
    case 1: return equal_u8(cells, (uint8_t)value);
    case 2: return equal_u16(cells, (uint16_t)value);
    case 4: return equal_u32(cells, (uint32_t)value);
    default: return equal_u64(cells, value);
    }
}

/* A bit for each of 1 to 64 cells that equals the value. Reads up to 31 more. */
INLINE uint64_t equal_word(const char *cells, int64_t n, int itemsize, uint64_t value)
{
    uint64_t high = n > 32 ? equal_half(cells + 32 * itemsize, itemsize, value) : 0;
    return (high << 32 | equal_half(cells, itemsize, value)) & low_bits(n);
}

/* Writing `blind` columns, set or not, is cheaper than a branch that cannot be guessed. */
INLINE void list_word(uint64_t word, int64_t base, int blind, int64_t *columns)
{
    for (int i = 0; i < blind; i++, word &= word - 1)
        *columns++ = base + lowest_bit(word);
    for (; word; word &= word - 1)
        *columns++ = base + lowest_bit(word);
}
#endif

/* Reads up to 31 items past the last row. */
INLINE void match_rows(const char *cells, int64_t n_rows, int64_t n_labels, int itemsize,
                       uint64_t a, uint64_t b, uint64_t *bits_a, uint64_t *bits_b,
                       int64_t counts[2])
{
    int64_t count_a = 0, count_b = 0, n_words = (n_labels + 63) >> 6;
    for (int64_t row = 0; row < n_rows; row++) {
        for (int64_t word = 0; word < n_words; word++) {
            int64_t n = word + 1 < n_words ? 64 : n_labels - 64 * (n_words - 1);
            for (int line = 0; line < itemsize; line++)
                prefetch((uintptr_t)cells + 2 * AHEAD + 64 * line);
            uint64_t is_a = equal_word(cells, n, itemsize, a);
            uint64_t is_b = equal_word(cells, n, itemsize, b);
            count_a += popcount(*bits_a++ = is_a);
            count_b += popcount(*bits_b++ = is_b);
            cells += n * itemsize;
        }
    }
    counts[0] += count_a;
    counts[1] += count_b;
}

static void match_any(const char *cells, int64_t n_rows, int64_t n_labels, int itemsize,
                      uint64_t a, uint64_t b, uint64_t *bits_a, uint64_t *bits_b,
                      int64_t counts[2])
{
    if (n_labels == 1 && itemsize == 1) { /* a loop over the rows, which vectorises */
        int64_t count_a = 0, count_b = 0;
        for (int64_t row = 0; row < n_rows; row++) {
            uint8_t cell = (uint8_t)cells[row];
            count_a += (int64_t)(bits_a[row] = cell == (uint8_t)a);
            count_b += (int64_t)(bits_b[row] = cell == (uint8_t)b);
        }
        counts[0] += count_a, counts[1] += count_b;
        return;
    }
    /* Short rows of bytes, spelled so that the compiler sees how many words a row has. */
    int64_t rest = ((n_labels - 1) & 31) + 1;
    switch (itemsize == 1 ? (n_labels + 31) / 32 : 0) {
    case 1: match_rows(cells, n_rows, rest, 1, a, b, bits_a, bits_b, counts); return;
    case 2: match_rows(cells, n_rows, 32 + rest, 1, a, b, bits_a, bits_b, counts); return;
    case 3: match_rows(cells, n_rows, 64 + rest, 1, a, b, bits_a, bits_b, counts); return;
    case 4: match_rows(cells, n_rows, 96 + rest, 1, a, b, bits_a, bits_b, counts); return;
    }
    switch (itemsize) {
    case 1: match_rows(cells, n_rows, n_labels, 1, a, b, bits_a, bits_b, counts); break;
    case 2: match_rows(cells, n_rows, n_labels, 2, a, b, bits_a, bits_b, counts); break;
    case 4: match_rows(cells, n_rows, n_labels, 4, a, b, bits_a, bits_b, counts); break;
    default: match_rows(cells, n_rows, n_labels, 8, a, b, bits_a, bits_b, counts);
    }
}

/* How many rows can be read 32 items at a time without passing the end of the last. */
static inline int64_t safe_rows(int64_t n_rows, int64_t n_labels)
{
    int64_t overrun = -n_labels & 31;
    return n_rows - least(n_rows, (overrun + n_labels - 1) / n_labels);
}

static void match(const void *data, int64_t n_rows, int64_t n_labels, int itemsize, uint64_t a,
                  uint64_t b, uint64_t *bits_a, uint64_t *bits_b, int64_t counts[2])
{
    int64_t n_words = (n_labels + 63) / 64, safe = safe_rows(n_rows, n_labels);
    int64_t whole = 64 * (n_words - 1);
    counts[0] = counts[1] = 0;
    match_any(data, safe, n_labels, itemsize, a, b, bits_a, bits_b, counts);
    for (int64_t row = safe; row < n_rows; row++) {
        const char *cells = (const char *)data + row * n_labels * itemsize;
        int64_t first = row * n_words, last = first + n_words - 1;
        char copy[64 * 8] = {0};
        memcpy(copy, cells + whole * itemsize, (size_t)((n_labels - whole) * itemsize));
        match_any(cells, 1, whole, itemsize, a, b, bits_a + first, bits_b + first, counts);
        match_any(copy, 1, n_labels - whole, itemsize, a, b, bits_a + last, bits_b + last, counts);
    }
}

INLINE void list_rows(const uint64_t *bits, int64_t n_rows, int64_t n_words, int blind,
                      int64_t *starts, int64_t *columns)
{
    int64_t n = 0;
    for (int64_t row = 0; row < n_rows; row++) {
        starts[row] = n;
        for (int64_t base = 0; base < 64 * n_words; base += 64) {
            uint64_t word = *bits++;
            list_word(word, base, blind, columns + n);
            n += popcount(word);
        }
    }
    starts[n_rows] = n;
}

INLINE void list_words(const uint64_t *bits, int64_t n_rows, int64_t n_words, int64_t total,
                       int64_t *starts, int64_t *columns)
{
    int64_t words = n_rows * n_words;
    if (8 * total < words)
        list_rows(bits, n_rows, n_words, 0, starts, columns);
    else if (total < words)
        list_rows(bits, n_rows, n_words, 2, starts, columns);
    else if (total < 3 * words)
        list_rows(bits, n_rows, n_words, 6, starts, columns);
    else
        list_rows(bits, n_rows, n_words, 8, starts, columns);
}

static void list_bits(const uint64_t *bits, int64_t n_rows, int64_t n_words, int64_t total,
                      int64_t *starts, int64_t *columns)
{
    switch (n_words) {
    case 1: list_words(bits, n_rows, 1, total, starts, columns); break;
    case 2: list_words(bits, n_rows, 2, total, starts, columns); break;
    default: list_words(bits, n_rows, n_words, total, starts, columns);
    }
}

INLINE void count_words(const uint64_t *bits, int64_t n_rows, int64_t n_words, double *counts)
{
    for (int64_t row = 0; row < n_rows; row++) {
        int64_t count = 0;
        for (int64_t word = 0; word < n_words; word++)
            count += popcount(*bits++);
        counts[row] = (double)count;
    }
}

static void count_rows(const uint64_t *bits, int64_t n_rows, int64_t n_words, double *counts)
{
    switch (n_words) {
    case 1: count_words(bits, n_rows, 1, counts); break;
    case 2: count_words(bits, n_rows, 2, counts); break;
    default: count_words(bits, n_rows, n_words, counts);
    }
}

/* Counts the bits of one word of up to 255 rows: in 4-bit counters for 15 rows, then in 8-bit. */
static inline void count_column_word(const uint64_t *bits, int64_t n_rows, int64_t n_words,
                                     uint64_t counts[64])
{
    uint64_t nibbles[17][4], bytes[2][4] = {{0}};
    int n = 0;
    for (; n_rows > 0; n_rows -= 15, n++) {
        uint64_t some[4] = {0};
        for (int line = 0; line < 4; line++)
            prefetch((uintptr_t)bits + AHEAD + 64 * line);
        if (n_rows >= 15) {
            UNROLL_FULLY
            for (int row = 0; row < 15; row++, bits += n_words)
                spread_bits(some, *bits);
        } else {
            for (int row = 0; row < n_rows; row++, bits += n_words)
                spread_bits(some, *bits);
        }
        memcpy(nibbles[n], some, sizeof some);
    }
    for (int half = 0; half < 2; half++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < 4; i++)
                bytes[half][i] += nibbles[j][i] >> 4 * half & 0x0F0F0F0F0F0F0F0F;
    for (int shift = 0; shift < 64; shift += 8)
        for (int i = 0; i < 8; i++)
            counts[shift + i] += bytes[i / 4][i % 4] >> shift & 0xFF;
}

#ifndef HAS_ADD_WHERE
/* The bits of each byte, as doubles. */
#define BITS_1(n)                                                                                  \
    {(n) & 1, (n) / 2 & 1, (n) / 4 & 1, (n) / 8 & 1, (n) / 16 & 1, (n) / 32 & 1, (n) / 64 & 1,     \
     (n) / 128}
#define BITS_4(n) BITS_1(n), BITS_1(n + 1), BITS_1(n + 2), BITS_1(n + 3)
#define BITS_16(n) BITS_4(n), BITS_4(n + 4), BITS_4(n + 8), BITS_4(n + 12)
#define BITS_64(n) BITS_16(n), BITS_16(n + 16), BITS_16(n + 32), BITS_16(n + 48)
static const _Alignas(64) double BYTE_BITS[256][8] = {BITS_64(0), BITS_64(64), BITS_64(128),
                                                      BITS_64(192)};

/* Adds a finite weight to the sums whose bits are set. */
INLINE void add_where(double sums[8], uint8_t bits, double weight)
{
    EACH(half, 2) add_scaled(sums + 4 * half, BYTE_BITS[bits] + 4 * half, weight);
}
#endif

static inline void weigh_column_word(const uint64_t *bits, int64_t n_rows, int64_t n_words,
                                     const double *weights, double *sums)
{
    for (int shift = 0; shift < 64; shift += 32) {
        double part[4][8] = {{0}};
        /* Most halves of sparse bits are empty. The others are listed without a branch. */
        uint8_t rows[256];
        int64_t n = 0;
        UNROLL
        for (int64_t row = 0; row < n_rows; row++) {
            rows[n] = (uint8_t)row;
            n += (uint32_t)(bits[row * n_words] >> shift) != 0;
        }
        for (int64_t j = 0; j < n; j++) {
            uint64_t row = rows[j], word = bits[row * n_words] >> shift;
            EACH(i, 4) add_where(part[i], (uint8_t)(word >> 8 * i), weights[row]);
        }
        for (int bit = 0; bit < 32; bit++)
            sums[shift + bit] += part[bit / 8][bit % 8];
    }
}

static void sum_columns(const uint64_t *bits, int64_t n_rows, int64_t n_words,
                        const double *weights, double *sums)
{
    /* Counts are exact in any order, so those of narrow rows are converted less often. */
    int64_t step = weights || n_words > 8 ? 255 : 8 * 255;
    for (int64_t first = 0; first < n_rows; first += step) {
        int64_t n = least(step, n_rows - first);
        for (int64_t word = 0; word < n_words; word++) {
            const uint64_t *column = bits + first * n_words + word;
            if (weights) {
                weigh_column_word(column, n, n_words, weights + first, sums + 64 * word);
                continue;
            }
            uint64_t counts[64] = {0};
            for (int64_t row = 0; row < n; row += 255)
                count_column_word(column + row * n_words, least(255, n - row), n_words, counts);
            for (int bit = 0; bit < 64; bit++)
                sums[64 * word + bit] += (int32_t)counts[bit];
        }
    }
}
