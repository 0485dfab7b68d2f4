/* Builds the table of primitives. The file that includes this defines TABLE, NAME, COUNT_LIMIT,
 * INLINE, UNROLL (a hint before a loop), LEADING and these operations:
 *
 *   prefetch(address)             a hint; the address need not be valid
 *   popcount(word)
 *   lowest_bit(word)              its position; anything for 0
 *   power_of_two(n)               for n from 0 to 16
 *   spread_bits(sums, word)       sums[i] += word >> i & 0x1111111111111111, for i below 4
 *   add_scaled(sums, values, x)   sums[i] += values[i] * x, for i below 4
 *   add_defined(sums, values, weights)
 *                                 four rows of `sum_defined`, one to a lane
 *   raise_maxima_f32, _f64(p, up, down)
 *                                 running maxima of 64 bytes of scores, as signed and unsigned
 *   equal_u8 .. equal_u64(p, v)   bit i is p[i] == v, for 32 items at any alignment
 *   greater_f32, _f64(p, cuts)    bit i is p[i] > cuts[i], for 32 items
 *   compare_f32, _f64(row, n, pivot, &above, &tied, &ahead, stride)
 *                                 counts the scores above and equal to the pivot, which is not
 *                                 -0.0 (adding 0 sees to that); may prefetch
 *                                 `ahead`, unless NULL, moving it on by `stride` per 32 scores
 *   rank_lanes_f32, _f64(columns, n, own, ranks)
 *                                 for 128 bytes of lanes, how many of n columns are above `own`;
 *                                 where scores tie, any number up to n that is the same for all
 *   leading_bin_f32, _f64(p, x)   goes through the next LEADING items, up to the first that is not
 *                                 below x, and counts 2 for each below and 1 for one equal
 *   flip(lines, offset, itemsize, out, stride)
 *                                 transposes 8 x 8 adjacent items, at any alignment
 *   widen8(halves, out)           8 float16 to float32
 *
 * The headers below define further operations in plain C, each under an #ifndef that says how to
 * replace it.
 */
#include "bits.h"
#include "elementary.h"
#include "keys.h"
#include "layout.h"
#include "order.h"
#include "sums.h"

#define REAL float
#define UINT uint32_t
#define SINT int32_t
#define TYPED(name) name##_f32
#include "scores.h"
#include "counting.h"
#include "patterns.h"
#include "sorted.h"
#include "highest.h"
#include "search.h"
#include "negatives.h"
#include "pages.h"
#include "errors.h"
#undef REAL
#undef UINT
#undef SINT
#undef TYPED

#define REAL double
#define UINT uint64_t
#define SINT int64_t
#define TYPED(name) name##_f64
#include "scores.h"
#include "counting.h"
#include "patterns.h"
#include "sorted.h"
#include "highest.h"
#include "search.h"
#include "negatives.h"
#include "pages.h"
#include "errors.h"

const mlf_primitives TABLE = {
    .name = NAME,
    .count_limit = COUNT_LIMIT,
    .f32 = {inspect_f32, cut_f32, count_f32, patterns_f32, count_equal_f32,
            rank_sorted_f32, highest_f32, index_f32, locate_f32, count_bins_f32,
            copy_negatives_f32, transpose_negatives_f32, append_negatives_f32,
            list_errors_f32, sum_errors_f32},
    .f64 = {inspect_f64, cut_f64, count_f64, patterns_f64, count_equal_f64,
            rank_sorted_f64, highest_f64, index_f64, locate_f64, count_bins_f64,
            copy_negatives_f64, transpose_negatives_f64, append_negatives_f64,
            list_errors_f64, sum_errors_f64},
    .match = match,
    .list_bits = list_bits,
    .count_rows = count_rows,
    .sum_columns = sum_columns,
    .sum_defined = sum_defined,
    .sum_draws = sum_draws,
    .order = order,
    .sum_ranks = sum_ranks,
    .transpose = transpose,
    .widen_half = widen_half,
    .count_suffixes = count_suffixes,
};
