/* Scores as 16-bit keys, of which a vector holds more and compares faster.
 *
 * A higher score never has a lower key, and NaN has the lowest. So a score whose key is unique in
 * its row has as many scores above it as keys; any other has to be counted again, exactly.
 */

#ifndef HAS_KEYS
/* key = (score - centre) * scale, saturated. `keys` needs slack. */
#define DEFINE_QUANTISE(name, real)                                                                \
    INLINE void name(const real *scores, int64_t n, real centre, real scale, int16_t *keys)        \
    {                                                                                              \
        for (int64_t i = 0; i < n; i++) {                                                          \
            real key = (scores[i] - centre) * scale;                                               \
            key = key > -32768 ? key : -32768;                                                     \
            keys[i] = (int16_t)(int32_t)(key < 32767 ? key : 32767);                               \
        }                                                                                          \
    }
DEFINE_QUANTISE(quantise_f32, float)
DEFINE_QUANTISE(quantise_f64, double)

/* The keys above the pivot, plus 65536 times those equal to it, of fewer than 32768. For the lowest
 * pivot too many may be called equal. `keys` needs slack. */
INLINE uint32_t compare_keys(const int16_t *keys, int64_t n, int16_t pivot)
{
    static const int16_t window[16] = {32767,  32767,  32767,  32767,  32767,  32767,  32767,  32767,
                                       -32768, -32768, -32768, -32768, -32768, -32768, -32768, -32768};
    const int16_t *limits = window + 8 - (n & 7);
    int64_t whole = n & ~7;
    int16_t above = 0, equal = 0;
    for (int64_t i = 0; i < whole; i++) {
        above += keys[i] > pivot;
        equal += keys[i] == pivot;
    }
    for (int i = 0; i < 8; i++) {
        int16_t key = keys[whole + i] < limits[i] ? keys[whole + i] : limits[i];
        above += key > pivot;
        equal += key == pivot;
    }
    return (uint32_t)above + ((uint32_t)equal << 16);
}
#endif
