/* Scores as 16-bit keys, of which a vector holds more and compares faster.
 *
 * A higher score never has a lower key, and NaN has the lowest. So a score whose key is unique in
 * its row has as many scores above it as keys; any other has to be counted again, exactly.
 */

#ifdef HAS_KEYS
#define KEYS_BY_HAND 1
#else
#define KEYS_BY_HAND 0
#define GROUP 4

/* key = (score - centre) * scale, saturated. `keys` needs slack. The limits depend on `scale`,
 * which is finite, because gcc makes a slow choice among results out of constant ones. */
#define DEFINE_QUANTISE(name, real)                                                                \
    INLINE void name(const real *scores, int64_t n, real centre, real scale, int16_t *keys)        \
    {                                                                                              \
        const real top = 32767 + 0 * scale, bottom = -1 - top;                                     \
        for (int64_t i = 0; i < n; i++) {                                                          \
            real key = (scores[i] - centre) * scale;                                               \
            key = key > bottom ? key : bottom;                                                     \
            keys[i] = (int16_t)(int32_t)(key < top ? key : top);                                   \
        }                                                                                          \
    }
DEFINE_QUANTISE(quantise_f32, float)
DEFINE_QUANTISE(quantise_f64, double)

/* The keys above the pivot, plus 65536 times those equal to it. There are at most 4096 keys, and
 * the lowest key pads them to a multiple of 32. */
INLINE uint32_t compare_keys(const int16_t *keys, int64_t n, int16_t pivot)
{
    int16_t above = 0, equal = 0;
    for (int64_t i = 0; i < ((n + 7) & ~7); i++) {
        above += keys[i] > pivot;
        equal += keys[i] == pivot;
    }
    return (uint32_t)above + ((uint32_t)equal << 16);
}

/* Counts for GROUP cells in rows of under 128 keys, which need slack. Returns a bit for each cell
 * whose key may not be unique, and whose counts then mean nothing. */
INLINE int compare_group(const int16_t *const rows[GROUP], const int16_t pivots[GROUP], int64_t n,
                         int32_t *above, int32_t *tied)
{
    int unsure = 0;
    for (int cell = 0; cell < GROUP; cell++) {
        int16_t last[8], rest = (int16_t)(n & 7);
        for (int16_t i = 0; i < 8; i++) {
            int16_t key = rows[cell][(n & ~7) + i];
            last[i] = i < rest ? key : INT16_MIN;
        }
        uint32_t counts =
            compare_keys(rows[cell], n & ~7, pivots[cell]) + compare_keys(last, 8, pivots[cell]);
        above[cell] = (int32_t)(counts & 0xFFFF);
        tied[cell] = 1;
        unsure |= (counts >> 16 != 1) << cell;
    }
    return unsure;
}
#endif
