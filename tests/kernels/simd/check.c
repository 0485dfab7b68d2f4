/* Holds every primitive of every instruction set to plain loops. It needs no Python, so it can be
 * built for another processor and run under an emulator.
 *
 * The arguments name the instruction sets that must be on offer, best first.
 */
#include "harness.h"

#include <float.h>

#define REAL float
#define SUFFIX f32
#define TYPED(name) name##_f32
#define TINY FLT_TRUE_MIN
#define HUGEST FLT_MAX
#define EPSILON FLT_EPSILON
#include "score_checks.h"

#define REAL double
#define SUFFIX f64
#define TYPED(name) name##_f64
#define TINY DBL_TRUE_MIN
#define HUGEST DBL_MAX
#define EPSILON DBL_EPSILON
#include "score_checks.h"

static void put(char *cell, int itemsize, uint64_t value)
{
    union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; } item;
    switch (itemsize) {
    case 1: item.u8 = (uint8_t)value; break;
    case 2: item.u16 = (uint16_t)value; break;
    case 4: item.u32 = (uint32_t)value; break;
    default: item.u64 = value;
    }
    memcpy(cell, &item, (size_t)itemsize);
}

static void check_match(int64_t n_labels, int turn)
{
    int itemsize = 1 << turn % 4;
    int64_t n_rows = 1 + draw(n_labels < 40 ? 40 : 4), n_words = words_for(n_labels);
    uint64_t a = draw(2) ? draw(0) >> (64 - 8 * itemsize) | 2 : 1, b = 0;
    char *cells = TAKE(n_rows * n_labels * itemsize + 1, char);
    cells += !guard_in_front || draw(2); /* at any alignment */
    uint64_t *values = TAKE(n_rows * n_labels, uint64_t);
    for (int64_t i = 0; i < n_rows * n_labels; i++) {
        uint64_t near_miss = draw(3) ? 0 : (uint64_t)1 << draw(8 * itemsize);
        put(cells + i * itemsize, itemsize, values[i] = (draw(2) ? a : b) ^ near_miss);
    }
    uint64_t *is_a = TAKE(n_rows * n_words, uint64_t), *is_b = TAKE(n_rows * n_words, uint64_t);
    int64_t counts[2];
    table->match(cells, n_rows, n_labels, itemsize, a, b, is_a, is_b, counts);
    for (int64_t row = 0; row < n_rows; row++)
        for (int64_t j = 0; j < 64 * n_words; j++) {
            int found_a = bit_at(is_a, n_words, row, j), found_b = bit_at(is_b, n_words, row, j);
            CHECK(found_a == (j < n_labels && values[row * n_labels + j] == a));
            CHECK(found_b == (j < n_labels && values[row * n_labels + j] == b));
            counts[0] -= found_a;
            counts[1] -= found_b;
        }
    CHECK(counts[0] == 0 && counts[1] == 0);
}

static const uint64_t SHARES[N_KINDS] = {1, 8, 30, 500, 1000};

static void check_list_bits_and_count_rows(int64_t n_labels, int turn)
{
    int64_t n_rows = 1 + draw(n_labels < 300 ? 20 : 2), n_words = words_for(n_labels), total = 0;
    uint64_t *bits = draw_bits(n_rows, n_labels, SHARES[turn]);
    for (int64_t i = 0; i < 64 * n_rows * n_words; i++)
        total += bit_at(bits, 0, 0, i);
    int64_t *starts = TAKE(n_rows + 1, int64_t), *columns = TAKE(total + MLF_SLACK, int64_t), n = 0;
    double *counts = TAKE(n_rows, double);
    table->list_bits(bits, n_rows, n_words, total, starts, columns);
    table->count_rows(bits, n_rows, n_words, counts);
    for (int64_t row = 0; row < n_rows; row++) {
        CHECK(starts[row] == n);
        for (int64_t j = 0; j < n_labels; j++)
            if (bit_at(bits, n_words, row, j))
                CHECK(columns[n++] == j);
        CHECK(counts[row] == n - starts[row]);
    }
    CHECK(starts[n_rows] == total);
}

/* Eighths, whose sums are exact in any order. */
static double *draw_eighths(int64_t n)
{
    double *numbers = TAKE(n, double);
    for (int64_t i = 0; i < n; i++)
        numbers[i] = (double)draw(50) / 8;
    return numbers;
}

static void check_sum_columns(int64_t size, int turn)
{
    int64_t n_rows = size % 4000, n_labels = 1 + draw(draw(4) ? 130 : 700);
    int64_t n_words = words_for(n_labels);
    uint64_t *bits = draw_bits(n_rows, n_labels, SHARES[turn]);
    double *weights = draw(2) ? draw_eighths(n_rows) : NULL, *sums = TAKE(64 * n_words, double);
    for (int64_t j = 0; j < 64 * n_words; j++)
        sums[j] = (double)j;
    table->sum_columns(bits, n_rows, n_words, weights, sums);
    for (int64_t j = 0; j < 64 * n_words; j++) {
        double sum = (double)j;
        for (int64_t row = 0; row < n_rows; row++)
            sum += bit_at(bits, n_words, row, j) * (weights ? weights[row] : 1);
        CHECK(sums[j] == sum);
    }
}

/* Inexact terms, summed in the four lanes that make the bits the same on every machine. */
static void check_sum_defined(int64_t n, int turn)
{
    double *values = draw_scores_f64(n, SPREAD);
    double *weights = turn % 2 ? draw_scores_f64(n, UNIT) : NULL;
    double out[4], sums[4][4] = {{0}};
    for (int64_t i = 0; i < n; i++) {
        double weight = weights ? weights[i] : 1;
        if (draw(4) == 0) {
            values[i] = NAN;
            sums[2][i % 4] += weight;
            sums[3][i % 4] += 1;
        } else {
            volatile double rounded = values[i] * weight;
            sums[0][i % 4] += rounded;
            sums[1][i % 4] += weight;
        }
    }
    table->sum_defined(values, weights, n, out);
    for (int i = 0; i < 4; i++)
        CHECK(out[i] == (sums[i][0] + sums[i][1]) + (sums[i][2] + sums[i][3]));
}

static void check_sum_draws(int64_t size, int turn)
{
    const int64_t n = size % 1100, starts[] = {0, n % 9, n % 9, n % 9 + n};
    uint8_t *draws = TAKE(7 * MLF_LANES, uint8_t);
    int32_t *rows = TAKE(starts[3] + MLF_SLACK, int32_t);
    double *amounts = turn % 2 ? draw_eighths(starts[3]) : NULL;
    double *sums = TAKE(3 * MLF_LANES, double);
    for (int i = 0; i < 7 * MLF_LANES; i++)
        draws[i] = (uint8_t)(turn ? draw(256) : 255);
    for (int64_t i = 0; i < starts[3]; i++)
        rows[i] = (int32_t)draw(7);
    table->sum_draws(draws, starts, 3, rows, amounts, sums);
    for (int group = 0; group < 3; group++)
        for (int lane = 0; lane < MLF_LANES; lane++) {
            double sum = 0;
            for (int64_t i = starts[group]; i < starts[group + 1]; i++)
                sum += draws[rows[i] * MLF_LANES + lane] * (amounts ? amounts[i] : 1);
            CHECK(sums[group * MLF_LANES + lane] == sum);
        }
}

/* Starts of rows with few cells, among which one has `size`. */
static int64_t *draw_starts(int64_t n_rows, int64_t size)
{
    int64_t *starts = TAKE(n_rows + 1, int64_t), special = (int64_t)draw(n_rows);
    starts[0] = 0;
    for (int64_t row = 0; row < n_rows; row++)
        starts[row + 1] = starts[row] + (row == special ? size : (int64_t)draw(draw(5) ? 9 : 19));
    return starts;
}

static void check_order(int64_t size, int turn)
{
    const int64_t widths[N_KINDS] = {3, 40, 5000, (1 << 22) - 1, INT32_MAX};
    const int64_t n_rows = 1 + draw(draw(9) ? 12 : 600), *starts = draw_starts(n_rows, size % 600);
    const int64_t room = starts[n_rows] + MLF_SLACK;
    mlf_rows rows = {
        .width = widths[turn], .n_rows = n_rows, .cell_starts = starts, .most = draw(4) ? 600 : 12,
        .above = TAKE(room, int32_t), .tied = TAKE(room, int32_t),
    };
    for (int64_t i = 0; i < starts[n_rows]; i++) {
        rows.above[i] = (int32_t)(draw(9) ? (int64_t)draw(rows.width) : rows.width);
        rows.tied[i] = (int32_t)draw(1000);
    }
    int32_t *above = TAKE(room, int32_t), *tied = TAKE(room, int32_t);
    int32_t *source = TAKE(room, int32_t);
    table->order(&rows, above, tied, source);
    for (int row = 0; row < n_rows; row++)
        for (int64_t first = starts[row], i = first; i < starts[row + 1]; i++) {
            if (starts[row + 1] - first > rows.most)
                break;
            CHECK(0 <= source[i] && first + source[i] < starts[row + 1]);
            CHECK(above[i] == rows.above[first + source[i]]);
            CHECK(tied[i] == rows.tied[first + source[i]]);
            CHECK(i == first || above[i - 1] < above[i] ||
                  (above[i - 1] == above[i] && source[i - 1] < source[i]));
        }
}

static void check_sum_ranks(int64_t size, int turn)
{
    const int64_t n_rows = 1 + draw(draw(9) ? 12 : 600), *starts = draw_starts(n_rows, size % 600);
    int32_t *above = TAKE(starts[n_rows] + MLF_SLACK, int32_t);
    int32_t *tied = TAKE(starts[n_rows] + MLF_SLACK, int32_t);
    double *totals = TAKE(n_rows, double), *quotients = TAKE(n_rows, double);
    for (int64_t i = 0; i < starts[n_rows]; i++) {
        above[i] = (int32_t)draw(turn % 2 ? INT32_MAX : 1000);
        tied[i] = turn < 2 || draw(size + 9) ? 1 : 2 * (int32_t)draw(2);
    }
    table->sum_ranks(starts, n_rows, above, tied, totals, quotients);
    for (int row = 0; row < n_rows; row++) {
        double total = 0, lanes[4] = {0};
        int untied = 1;
        for (int64_t place = 0, i = starts[row]; i < starts[row + 1]; i++, place++) {
            total += above[i];
            lanes[place % 4] += (place + 1.0) / (above[i] + 1.0);
            untied &= tied[i] == 1;
        }
        CHECK(totals[row] == (untied ? total : -1));
        CHECK(!untied || quotients[row] == (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]));
    }
}

static void check_transpose(int64_t size, int turn)
{
    int itemsize = 1 << turn % 4, gap = draw(4) ? 1 : 2, backwards = draw(6) == 0;
    int64_t length = 1 + size % 1100, n_lines = 1 + draw(26);
    int64_t span = ((length - 1) * gap + 1) * itemsize, stride = n_lines * itemsize + draw(2);
    int64_t step = (backwards ? -gap : gap) * itemsize;
    char *data = TAKE(n_lines * span, char);
    char *out = TAKE((length - 1) * stride + n_lines * itemsize, char);
    intptr_t *lines = TAKE(n_lines, intptr_t);
    for (int64_t i = 0; i < n_lines * span; i++)
        data[i] = (char)draw(256);
    for (int64_t j = 0; j < n_lines; j++)
        lines[j] = (intptr_t)(data + j * span + backwards * (span - itemsize));
    table->transpose(lines, n_lines, length, step, itemsize, out, stride);
    for (int64_t i = 0; i < length; i++)
        for (int64_t j = 0; j < n_lines; j++)
            CHECK(!memcmp(out + i * stride + j * itemsize, (char *)lines[j] + i * step, itemsize));
}

static void check_widen_half(int64_t n, int turn)
{
    uint16_t *halves = TAKE(n, uint16_t), first = (uint16_t)(draw(0) + turn);
    float *out = TAKE(n, float);
    for (int64_t i = 0; i < n; i++)
        halves[i] = (uint16_t)(first + 251 * i); /* the largest size meets every pattern */
    table->widen_half(halves, n, out);
    for (int64_t i = 0; i < n; i++) {
        int exponent = halves[i] >> 10 & 31, fraction = halves[i] & 1023;
        double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                     : ldexp(fraction, -24);
        CHECK(isnan(size) ? isnan(out[i]) : fabsf(out[i]) == size);
        CHECK(!!signbit(out[i]) == halves[i] >> 15);
    }
}

static void check_count_suffixes(int64_t n, int turn)
{
    /* From many ties, whose counts wrap, to few. Suffixes fall as negative numbers rise. */
    uint32_t sign = (uint32_t)draw(2) << 31, flip = sign ? 0xFFFF : 0, spread = 0x10000 >> 3 * turn;
    int64_t n_pages = (n + MLF_PAGE - 1) / MLF_PAGE, size = 0;
    float *thresholds = TAKE(n + 1, float);
    for (uint32_t rank = draw(spread); rank < spread && size <= n; rank += 1 + draw(9)) {
        uint32_t bits = sign | 0x3F800000 | (rank ^ flip);
        memcpy(thresholds + size++, &bits, sizeof bits);
    }
    thresholds = memmove(thresholds + n + 1 - size, thresholds, (size_t)size * sizeof(float));
    uint16_t *suffixes = TAKE(n, uint16_t);
    int64_t *sizes = TAKE_ZEROS(n_pages, int64_t), *list = TAKE(n_pages, int64_t);
    int64_t *below = TAKE_ZEROS(spread + 1, int64_t);
    for (int64_t i = 0; i < n; i++) {
        uint32_t rank = draw(spread);
        suffixes[i] = (uint16_t)(rank ^ flip);
        below[rank + 1]++, sizes[i / MLF_PAGE]++;
        list[i / MLF_PAGE] = n_pages - 1 - i / MLF_PAGE;
    }
    for (uint32_t rank = 0; rank < spread; rank++)
        below[rank + 1] += below[rank];
    uint32_t *counts = TAKE_ZEROS(2 * size, uint32_t), passed = 0;
    mlf_pages pages = {suffixes, NULL, sizes, list, n_pages};
    int64_t above = table->count_suffixes(&pages, thresholds, size, counts, counts + size,
                                          TAKE_ZEROS(1, mlf_histogram));
    for (int64_t bin = 0; bin < 2 * size; bin++) {
        uint32_t rank = (float_bits(thresholds[bin / 2]) & 0xFFFF) ^ flip;
        CHECK((passed += counts[bin / 2 + bin % 2 * size]) == below[rank + bin % 2]);
    }
    CHECK(passed + above == n);
}

static void (*const checks[])(int64_t, int) = {
    check_match,     check_list_bits_and_count_rows, check_sum_columns, check_sum_defined,
    check_sum_draws, check_order,                    check_sum_ranks,   check_transpose,
    check_widen_half, check_count_suffixes,
};

static void run(void (*const *some)(int64_t, int), int n)
{
    /* Every size up to two words of bits, then those around the limits of tiles and counters. */
    const int64_t large[] = {254, 255, 256, 257, 511, 512, 513, 640, 641, 1024, 1025, 8257, 65537};
    for (int size = -130; size < COUNT(large); size++) {
        size_tried = size < 0 ? size + 131 : large[size];
        for (int turn = 0; turn < N_KINDS; turn++)
            for (int i = 0; i < n; i++) {
                guard_in_front = draw(4) == 0;
                n_taken = 0;
                some[i](size_tried, turn);
            }
    }
}

int main(int n_arguments, char **names)
{
    map_buffers();
    for (int rank = 0; rank + 1 < n_arguments; rank++) {
        table = mlf_available(rank);
        if (!table || strcmp(table->name, names[rank + 1])) {
            printf("expected %s, found %s\n", names[rank + 1], table ? table->name : "nothing");
            return 1;
        }
        n_checks = 0;
        run(checks, COUNT(checks));
        run(checks_f32, COUNT(checks_f32));
        run(checks_f64, COUNT(checks_f64));
        printf("%s: %ld checks hold\n", table->name, n_checks);
    }
    return 0;
}
