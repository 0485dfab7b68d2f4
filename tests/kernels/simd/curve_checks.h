/* Checks of the primitives that count scores among thresholds. Included for float and double. */

typedef struct {
    mlf_curve *curves;
    REAL *thresholds;
    uint32_t *tables;
    int64_t size; /* of all the thresholds */
} TYPED(indexed);

/* An empty curve, one of the kind asked for, and one whose thresholds crowd between extremes. */
static TYPED(indexed) TYPED(draw_curves)(int64_t n, int kind)
{
    REAL *drawn[] = {NULL, TYPED(draw_ascending)(n, kind), TYPED(draw_ascending)(n, UNIT)};
    drawn[2][0] = -INFINITY;
    drawn[2][n - 1] = HUGEST;
    REAL *thresholds = TAKE(2 * n + 3 + MLF_SLACK, REAL);
    mlf_curve *curves = TAKE(3, mlf_curve);
    int64_t size = 0, n_table = 0;
    for (int k = 0; k < 3; k++) {
        curves[k].start = size;
        for (int64_t i = 0; drawn[k] && i < n; i++)
            if (i == 0 || drawn[k][i] != drawn[k][i - 1])
                thresholds[size++] = drawn[k][i];
        curves[k].size = size - curves[k].start;
        thresholds[size++] = NAN;
        curves[k].table = n_table;
        n_table += mlf_index_size(curves[k].size, &curves[k].bits);
    }
    uint32_t *tables = TAKE_ZEROS(n_table, uint32_t);
    for (int k = 0; k < 3; k++) {
        curves[k].ties = size;
        table->SUFFIX.index(curves + k, thresholds, tables);
    }
    return (TYPED(indexed)){curves, thresholds, tables, size};
}

static REAL *TYPED(draw_near)(const TYPED(indexed) *index, int64_t n, int kind)
{
    REAL *scores = TYPED(draw_scores)(n, kind);
    for (int64_t i = 0; i < n; i++)
        scores[i] = draw(3) ? scores[i] : index->thresholds[draw(index->size)];
    return scores;
}

/* By binary search. NaN is above everything, and at the NaN that ends the thresholds. */
static int64_t TYPED(bin_of)(const REAL *thresholds, int64_t low, int64_t high, REAL score)
{
    if (isnan(score))
        return 2 * high + 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (thresholds[middle] < score)
            low = middle + 1;
        else
            high = middle;
    }
    return 2 * low + (thresholds[low] == score);
}

static void TYPED(check_index_and_locate)(int64_t n, int kind)
{
    TYPED(indexed) index = TYPED(draw_curves)(n, kind);
    REAL *scores = TYPED(draw_near)(&index, n, kind);
    int64_t *which = TAKE(n, int64_t), *bins = TAKE(n, int64_t);
    for (int64_t i = 0; i < n; i++)
        which[i] = draw(3);
    for (int k = -1; k < 3; k++) {
        table->SUFFIX.locate(index.curves + (k < 0 ? 0 : k), k < 0 ? which : NULL, index.thresholds,
                             index.tables, scores, n, bins);
        for (int64_t i = 0; i < n; i++) {
            mlf_curve own = index.curves[k < 0 ? which[i] : k];
            int64_t end = own.start + own.size;
            int64_t bin = TYPED(bin_of)(index.thresholds, own.start, end, scores[i]);
            CHECK(bins[i] == (isnan(scores[i]) ? -1 : bin));
        }
    }
}

/* A page that may be long, which is how a column is given, and then a short one before it. */
static void TYPED(check_count_bins)(int64_t n, int kind)
{
    TYPED(indexed) index = TYPED(draw_curves)(n, kind);
    const mlf_curve *curve = index.curves + draw(3);
    const int64_t sizes[] = {(int64_t)draw(MLF_PAGE + 1), n}, list[] = {1, 0};
    REAL *scores = TYPED(draw_near)(&index, MLF_PAGE + n, kind);
    double *weights = TAKE(MLF_PAGE + n, double), *sums = TAKE_ZEROS(2 * index.size, double);
    double *expected = TAKE_ZEROS(2 * index.size, double);
    uint32_t *counts = TAKE_ZEROS(2 * index.size, uint32_t);
    mlf_pages pages = {scores, draw(2) ? weights : NULL, sizes, list, 2};
    for (int k = 0; k < 2; k++)
        for (int64_t i = list[k] * MLF_PAGE; i < list[k] * MLF_PAGE + sizes[list[k]]; i++) {
            int64_t end = curve->start + curve->size;
            weights[i] = pages.weights ? (double)draw(1000) / 7 : 1;
            expected[TYPED(bin_of)(index.thresholds, curve->start, end, scores[i])] += weights[i];
        }
    table->SUFFIX.count_bins(curve, index.thresholds, index.tables, &pages, 0, curve->size,
                             pages.weights ? (void *)sums : counts);
    for (int64_t bin = 0; bin < 2 * index.size; bin++) {
        int64_t place = bin / 2 + bin % 2 * index.size;
        CHECK((pages.weights ? sums[place] : counts[place]) == expected[bin]);
    }
}

static void TYPED(check_copy_negatives)(int64_t width, int kind)
{
    int64_t n_rows = 1 + draw(4);
    REAL *scores = TYPED(draw_scores)(n_rows * width, kind), *out = TAKE(n_rows * width, REAL);
    uint64_t *relevant = draw_bits(n_rows, width, 300);
    table->SUFFIX.copy_negatives(scores, relevant, n_rows, width, out);
    for (int64_t i = 0; i < n_rows * width; i++)
        if (bit_at(relevant, words_for(width), i / width, i % width) || isnan(scores[i]))
            CHECK(isnan(out[i]));
        else
            CHECK(out[i] == scores[i] && !signbit(out[i]) == (scores[i] >= 0));
}

/* Whole strips and the rows around them, which start anywhere in a cache line. */
static void TYPED(check_transpose_negatives)(int64_t size, int kind)
{
    int64_t width = size % 1100, n_rows = 1 + draw(70), streams = draw(2);
    int64_t length = streams ? (n_rows + 15) / 16 * 16 : n_rows, skip = draw(16);
    REAL *scores = TYPED(draw_scores)(n_rows * width, kind);
    REAL *out = TAKE_ZEROS(skip + width * length, REAL) + skip;
    uint64_t *relevant = draw_bits(n_rows, width, 300);
    table->SUFFIX.transpose_negatives(scores, relevant, n_rows, width, out,
                                      length * (int64_t)sizeof(REAL), (int)streams);
    for (int64_t i = 0; i < width * length; i++) {
        int64_t row = i % length, column = i / length;
        REAL score = row < n_rows ? scores[row * width + column] : 0;
        if (isnan(score) || (row < n_rows && bit_at(relevant, words_for(width), row, column)))
            CHECK(isnan(out[i]));
        else
            CHECK(out[i] == score);
    }
}

static void TYPED(check_append_negatives)(int64_t width, int kind)
{
    enum { N_PREFIXES = 1 << 16, N_GROUPS = 5 };
    int64_t n_rows = width > 2000 ? 2 : 1 + draw(30), n = n_rows * width;
    int64_t suffixes = width > 100 && draw(2), n_pages = n / MLF_PAGE + 1;
    REAL *scores = TYPED(draw_scores)(n, kind);
    uint64_t *relevant = suffixes && draw(2) ? NULL : draw_bits(n_rows, width, 300);
    uint16_t *groups = TAKE_ZEROS(N_PREFIXES, uint16_t); /* 0 for NaN */
    uint8_t *kept = TAKE_ZEROS(N_PREFIXES, uint8_t);
    int64_t n_groups = suffixes ? N_PREFIXES : N_GROUPS;
    for (int64_t i = 0; i < n; i++) {
        uint32_t prefix = float_bits((float)(relevant ? scores[i] + 0 : scores[i])) >> 16;
        if (isnan(scores[i]))
            continue;
        groups[prefix] = (uint16_t)(suffixes ? prefix : 1 + prefix % (N_GROUPS - 1));
        if (groups[prefix] % (suffixes ? 16 : 2) == 1 && !kept[groups[prefix]])
            kept[groups[prefix]] = 1, n_pages++;
    }
    void *items = take(n_pages * MLF_PAGE, suffixes ? sizeof(uint16_t) : sizeof(REAL));
    double weights[30], *held = !suffixes && draw(2) ? TAKE(n_pages * MLF_PAGE, double) : NULL;
    for (int row = 0; row < n_rows; row++)
        weights[row] = (double)draw(1000) / 7;
    mlf_page_writer writer = {suffixes ? NULL : groups, kept, TAKE_ZEROS(n_groups, uint32_t),
                              TAKE_ZEROS(n_groups, uint32_t), TAKE(n_pages, int64_t), items, held,
                              1};
    uint32_t *next = TAKE_ZEROS(n_groups, uint32_t), page = 1;
    table->SUFFIX.append_negatives(&writer, scores, relevant, n_rows, width, held ? weights : NULL);
    for (int64_t i = 0; i < n; i++) {
        REAL score = relevant ? scores[i] + 0 : scores[i];
        if (isnan(score) || (relevant && bit_at(relevant, words_for(width), i / width, i % width)))
            continue;
        uint32_t bits = float_bits((float)score), group = groups[bits >> 16];
        if (kept[group] && next[group] % MLF_PAGE == 0)
            next[group] = MLF_PAGE * page++;
        uint32_t place = next[group]++;
        if (!kept[group])
            continue;
        CHECK(writer.owners[place / MLF_PAGE] == group);
        CHECK(!held || held[place] == weights[i / width]);
        if (suffixes)
            CHECK(((uint16_t *)items)[place] == (uint16_t)bits);
        else
            CHECK(!memcmp((REAL *)items + place, &score, sizeof score));
    }
    CHECK(writer.n_pages == page);
    for (int64_t group = 0; group < n_groups; group++) {
        uint32_t unused = (0 - writer.ends[group]) % MLF_PAGE;
        if (suffixes ? (group & 0x7FFF) <= 0x7F80 : group > 0)
            CHECK(next[group] ==
                  (kept[group] ? writer.ends[group] : writer.dropped[group] - unused));
    }
}
