/* Checks of the primitives that read scores. Included once for float and once for double. */

static REAL *TYPED(draw_scores)(int64_t n, int kind)
{
    /* The kernels mark unknown cells with +NaN, so -NaN is for `inspect` alone. */
    const REAL odd[] = {INFINITY, -INFINITY, 0.0, -0.0, TINY, -TINY, HUGEST, -HUGEST, 1, NAN};
    REAL *scores = TAKE(n, REAL);
    for (int64_t i = 0; i < n; i++) {
        double unit = (double)draw((uint64_t)1 << 53) * 0x1p-53;
        scores[i] = (REAL)(kind == UNIT ? unit : kind == SPREAD ? 8 * unit - 4 : floor(7 * unit) - 3);
        if (kind >= EXTREME && draw(3) == 0)
            scores[i] = odd[draw(COUNT(odd) - (kind != UNKNOWN))];
    }
    return scores;
}

/* Returns whether `found` describes the scores. Beside a NaN, their range is of no interest. */
static int TYPED(describes)(int found, const REAL *scores, int64_t n)
{
    int outside = 0;
    for (int64_t i = 0; i < n; i++) {
        if (isnan(scores[i]))
            return found & MLF_HAS_NAN;
        outside |= scores[i] < 0 || scores[i] > 1;
    }
    return found == outside * MLF_OUTSIDE_UNIT;
}

static void TYPED(check_inspect)(int64_t n, int kind)
{
    const REAL lone[] = {NAN, -NAN, INFINITY, -INFINITY, -TINY, 1 + EPSILON, -0.0, 1};
    REAL *scores = TYPED(draw_scores)(n, kind);
    CHECK(TYPED(describes)(table->SUFFIX.inspect(scores, n), scores, n));
    CHECK(table->SUFFIX.inspect(scores, 0) == 0);
    for (int64_t i = 0; kind == UNIT && n <= 130 && i < n; i++) {
        for (int k = 0; k < COUNT(lone); k++) { /* the last is harmless, and stays */
            scores[i] = lone[k];
            CHECK(TYPED(describes)(table->SUFFIX.inspect(scores, n), scores, n));
        }
    }
}

static void TYPED(check_cut)(int64_t width, int kind)
{
    int64_t n_rows = 1 + draw(width < 40 ? 40 : 4), n_words = words_for(width);
    REAL *scores = TYPED(draw_scores)(n_rows * width, kind);
    uint64_t *bits = TAKE(n_rows * n_words, uint64_t);
    for (int test = MLF_ABOVE_COLUMN; test <= MLF_EQUAL_ROW; test++) {
        REAL *cuts = TYPED(draw_scores)(test == MLF_ABOVE_COLUMN ? width + MLF_SLACK : n_rows, kind);
        int64_t total = table->SUFFIX.cut(scores, n_rows, width, cuts, test, bits);
        for (int64_t row = 0; row < n_rows; row++)
            for (int64_t j = 0; j < 64 * n_words; j++) {
                REAL score = j < width ? scores[row * width + j] : NAN;
                REAL cut = cuts[test == MLF_ABOVE_COLUMN ? j % width : row];
                int passes = test == MLF_EQUAL_ROW ? score == cut : score > cut;
                CHECK(bit_at(bits, n_words, row, j) == passes);
                total -= passes;
            }
        CHECK(total == 0);
    }
}

static void TYPED(check_highest)(int64_t width, int kind)
{
    int64_t n_rows = 1 + draw(width < 300 ? 40 : 2), n_places = 1 + draw(3), places[3];
    int64_t stride = n_rows + draw(3);
    REAL *scores = TYPED(draw_scores)(n_rows * width, kind);
    REAL *out = TAKE((n_places - 1) * stride + n_rows, REAL);
    for (int64_t i = 0, depth = 1 + draw(MLF_DEPTH); i < n_places; i++)
        places[i] = i ? (int64_t)draw(depth) : depth - 1;
    table->SUFFIX.highest(scores, n_rows, width, places, n_places, out, stride);
    for (int64_t i = 0; i < n_places; i++)
        for (int64_t row = 0; row < n_rows; row++) {
            REAL found = out[i * stride + row];
            int64_t above = 0, as_high = 0;
            for (int64_t j = row * width; j < (row + 1) * width; j++)
                above += scores[j] > found, as_high += scores[j] >= found;
            CHECK(above <= places[i] && (as_high > places[i] || found == -INFINITY));
        }
}

static void TYPED(check_count)(int64_t width, int kind)
{
    int ragged = draw(3) == 0;
    int64_t n_rows = 1 + draw(width < 130 ? 4000 / width : 3), n_cells = 0;
    int64_t *row_starts = TAKE(n_rows + 1, int64_t), *cell_starts = TAKE(n_rows + 1, int64_t);
    row_starts[0] = cell_starts[0] = 0;
    for (int64_t row = 0; row < n_rows; row++) {
        row_starts[row + 1] = row_starts[row] + (ragged ? (int64_t)draw(width + 1) : width);
        cell_starts[row + 1] = n_cells += draw(1 + (width < 20 || draw(2) ? width % 20 : 4));
    }
    REAL *scores = TYPED(draw_scores)(row_starts[n_rows], kind);
    /* Close neighbours and outliers, few enough that counting on 16-bit keys is kept up. */
    for (int64_t i = 1; kind == SPREAD && i < row_starts[n_rows]; i++)
        if (draw(20) == 0)
            scores[i] = draw(9) ? scores[i - 1] * (1 + draw(3) * EPSILON) : scores[i] * 1000;
    /* Now and then a row that repeats every eighth score, which fills single bytes of a count. */
    for (int64_t row = 0; kind == UNIT && row < n_rows; row += 1 + draw(30))
        for (int64_t i = row_starts[row] + 8; i < row_starts[row + 1]; i++)
            scores[i] = draw(50) ? scores[i - 8] : scores[row_starts[row]];
    int64_t *positions = TAKE(n_cells, int64_t);
    for (int64_t row = 0; row < n_rows; row++) {
        int64_t start = row_starts[row], n = row_starts[row + 1] - start;
        for (int64_t cell = cell_starts[row]; cell < cell_starts[row + 1]; cell++) {
            positions[cell] = (int64_t)draw(n + ragged) - ragged;
            if (positions[cell] >= 0 && isnan(scores[start + positions[cell]]))
                scores[start + positions[cell]] = 0; /* a cell to rank is never unknown */
        }
    }
    mlf_rows rows = {
        .scores = scores, .row_starts = ragged ? row_starts : NULL, .width = width,
        .n_rows = n_rows, .cell_starts = cell_starts, .positions = positions,
        .most = draw(3) ? width + 20 : 3,
        .above = TAKE(n_cells + MLF_SLACK, int32_t), .tied = TAKE(n_cells + MLF_SLACK, int32_t),
    };
    CHECK(TYPED(describes)(table->SUFFIX.count(&rows), scores, row_starts[n_rows]));
    for (int64_t row = 0; row < n_rows; row++) {
        if (cell_starts[row + 1] - cell_starts[row] > rows.most)
            continue;
        for (int64_t cell = cell_starts[row]; cell < cell_starts[row + 1]; cell++) {
            int32_t above = 0, tied = 0;
            int64_t own = row_starts[row] + positions[cell];
            for (int64_t i = row_starts[row]; i < row_starts[row + 1]; i++) {
                above += positions[cell] < 0 || scores[i] > scores[own];
                tied += positions[cell] >= 0 && scores[i] == scores[own];
            }
            CHECK(rows.above[cell] == above && rows.tied[cell] == tied);
        }
    }
}

/* More ties than a narrow counter holds. */
static void TYPED(check_count_constant)(int64_t width, int kind)
{
    REAL *scores = TAKE(width, REAL);
    for (int64_t i = 0; i < width; i++)
        scores[i] = (REAL)(kind + (i > 0));
    const int64_t cell_starts[] = {0, width > 1 ? 2 : 1}, positions[] = {0, 1};
    int32_t above[2 + MLF_SLACK], tied[2 + MLF_SLACK];
    mlf_rows rows = {
        .scores = scores, .width = width, .n_rows = 1, .cell_starts = cell_starts,
        .positions = positions, .most = 2, .above = above, .tied = tied,
    };
    table->SUFFIX.count(&rows);
    CHECK(above[0] == width - 1 && tied[0] == 1);
    CHECK(width == 1 || (above[1] == 0 && tied[1] == width - 1));
}

static void TYPED(check_count_equal)(int64_t size, int kind)
{
    REAL *scores = TYPED(draw_scores)(size, kind);
    int64_t equal = 0, n = (int64_t)draw(size);
    scores[n] = isnan(scores[n]) ? (REAL)-0.0 : scores[n];
    for (int64_t i = 0; i < n; i++)
        equal += scores[i] == scores[n];
    CHECK(table->SUFFIX.count_equal(scores, size, n) == equal);
}

static void TYPED(check_patterns)(int64_t size, int kind)
{
    int64_t width = 1 + size % MLF_SHORT, n_rows = size < 1000 ? size + draw(40) : 1000;
    REAL *scores = TYPED(draw_scores)(n_rows * width, kind);
    uint64_t *bits = draw_bits(n_rows, width, 400);
    int32_t *patterns = TAKE(n_rows, int32_t);
    int found = table->SUFFIX.patterns(scores, n_rows, width, bits, patterns);
    CHECK(TYPED(describes)(found, scores, n_rows * width));
    for (int64_t row = 0; row < n_rows && !(found & MLF_HAS_NAN); row++) {
        const REAL *own = scores + row * width;
        int32_t pattern = 0, ties = 0;
        for (int j = 0; j < width; j++) {
            int above = 0;
            for (int other = 0; other < width; other++) {
                above += own[other] > own[j];
                ties += own[other] == own[j] && other != j;
            }
            pattern |= bit_at(bits, 1, row, j) << above;
        }
        CHECK(patterns[row] == (ties ? -1 : pattern));
    }
}

static int TYPED(compare_scores)(const void *a, const void *b)
{
    return (*(const REAL *)a > *(const REAL *)b) - (*(const REAL *)a < *(const REAL *)b);
}

static REAL *TYPED(draw_ascending)(int64_t n, int kind)
{
    REAL *scores = TYPED(draw_scores)(n, kind == UNKNOWN ? EXTREME : kind);
    qsort(scores, (size_t)n, sizeof *scores, TYPED(compare_scores));
    return scores;
}

static void TYPED(check_rank_sorted)(int64_t width, int kind)
{
    int ragged = draw(3) == 0;
    int64_t n = ragged ? (int64_t)draw(width + 1) : width, n_cells = 0, known = 0;
    REAL *scores = TYPED(draw_scores)(n, kind), *ascending = TAKE(n, REAL);
    int64_t *drawn = TAKE(2 * width + 2, int64_t);
    /* NaN at a cell to rank is refused only afterwards. Until then each cell must have a place. */
    int invalid = n > 0 && draw(4) == 0;
    for (int i = 0; i < 2 * invalid; i++)
        scores[draw(n)] = NAN;
    for (int64_t i = 0; i < n; i++) {
        if (!isnan(scores[i]))
            ascending[known++] = scores[i];
        if (isnan(scores[i]) ? invalid : draw(n < 1100 ? 2 : n / 20) == 0)
            drawn[n_cells++] = i;
    }
    for (int64_t i = known; i < n; i++)
        ascending[i] = NAN;
    for (int64_t i = ragged ? (int64_t)draw(3) : 0; i > 0; i--)
        drawn[n_cells++] = -1;
    qsort(ascending, (size_t)known, sizeof *ascending, TYPED(compare_scores));
    const int64_t row_starts[] = {0, n}, cell_starts[] = {0, n_cells}, room = n_cells + MLF_SLACK;
    mlf_rows rows = {
        .scores = scores, .row_starts = ragged ? row_starts : NULL, .width = width, .n_rows = 1,
        .cell_starts = cell_starts, .positions = drawn, .above = TAKE(room, int32_t),
    };
    int32_t *above = TAKE(room, int32_t), *tied = TAKE(room, int32_t);
    int32_t *source = TAKE(room, int32_t);
    REAL *scratch = TAKE(2 * width + 256, REAL);
    memset(source, -1, (size_t)room * sizeof *source);
    table->SUFFIX.rank_sorted(&rows, 0, ascending, scratch, above, tied, source);
    for (int64_t cell = 0; cell < n_cells; cell++) {
        CHECK(0 <= source[cell] && source[cell] < n_cells);
        if (invalid)
            continue;
        int64_t own = drawn[source[cell]], higher = 0, same = 0;
        for (int64_t i = 0; i < n; i++) {
            higher += own < 0 ? !isnan(scores[i]) : scores[i] > scores[own];
            same += own >= 0 && scores[i] == scores[own];
        }
        CHECK(above[cell] == higher && tied[cell] == same);
        CHECK(cell == 0 || above[cell - 1] < above[cell] ||
              (above[cell - 1] == above[cell] && source[cell - 1] < source[cell]));
    }
}

#include "curve_checks.h"
#include "error_checks.h"

static void (*const TYPED(checks)[])(int64_t, int) = {
    TYPED(check_inspect),        TYPED(check_cut),              TYPED(check_count),
    TYPED(check_count_constant), TYPED(check_count_equal),      TYPED(check_patterns),
    TYPED(check_rank_sorted),    TYPED(check_index_and_locate), TYPED(check_count_bins),
    TYPED(check_copy_negatives), TYPED(check_transpose_negatives), TYPED(check_append_negatives),
    TYPED(check_highest),
    TYPED(check_list_errors),    TYPED(check_sum_errors),
};

#undef REAL
#undef SUFFIX
#undef TYPED
#undef TINY
#undef HUGEST
#undef EPSILON
