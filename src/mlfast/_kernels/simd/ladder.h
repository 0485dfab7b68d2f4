/* Finds scores among sorted levels. Included once for float and once for double.
 *
 * The index is a piecewise-linear guess at a level's place, in two tables. The coarse one cuts the
 * range of keys into equal bins and gives each a share of the fine one, by how many levels it
 * holds. The fine one gives the first level of each of its slots, about two levels to a slot. Where
 * levels crowd into one slot a binary search takes over, so the worst case is logarithmic.
 */

/* An unsigned integer that rises with the score. Adding zero turns -0.0 into 0.0. */
static inline UINT TYPED(key)(REAL score)
{
    UINT bits = TYPED(bits_of)(score + 0), sign = (UINT)1 << (8 * sizeof(UINT) - 1);
    return bits ^ (((UINT)0 - (bits >= sign)) | sign);
}

/* The key's place in the ladder's range, as a fraction of 32 bits. */
static inline uint32_t TYPED(scaled_key)(const mlf_ladder *ladder, REAL score)
{
    UINT key = TYPED(key)(score), low = (UINT)ladder->low, high = (UINT)ladder->high;
    key = key < low ? low : key;
    key = key > high ? high : key;
    return (uint32_t)((key - low) << ladder->shift >> (8 * sizeof(UINT) - 32));
}

static inline uint32_t TYPED(coarse_bin)(const mlf_ladder *ladder, uint32_t key)
{
    return key >> (32 - ladder->bits);
}

/* The fine slot of a scaled key, from where its bin's share of them starts and ends. */
static inline uint32_t TYPED(fine_slot)(const mlf_ladder *ladder, const uint32_t bin[2],
                                        uint32_t key)
{
    return bin[0] + (uint32_t)((uint64_t)(bin[1] - bin[0]) * (key << ladder->bits) >> 32);
}

/* `start`, `size`, `table` and `bits` are set, and this ladder's part of `tables` is zero. */
static void TYPED(index)(mlf_ladder *ladder, const void *data, uint32_t *tables)
{
    const REAL *levels = (const REAL *)data + ladder->start;
    int64_t size = ladder->size, n_bins = (int64_t)1 << ladder->bits;
    uint32_t *table = tables + ladder->table;
    ladder->low = size ? TYPED(key)(levels[0]) : 0;
    ladder->high = size ? TYPED(key)(levels[size - 1]) : 0;
    ladder->shift = 0;
    const int top = 8 * sizeof(UINT) - 1;
    while (ladder->shift < top && !((ladder->high - ladder->low) << ladder->shift >> top))
        ladder->shift++;

    const mlf_ladder own = *ladder;
    for (int64_t i = 0; i < size; i++)
        table[TYPED(coarse_bin)(&own, TYPED(scaled_key)(&own, levels[i])) + 1] = (uint32_t)i + 1;
    for (uint32_t bin = 0, before = 0; bin <= n_bins; bin++) {
        before = table[bin] ? table[bin] : before;
        table[bin] = (uint32_t)n_bins + 1 + before / 2;
    }
    for (int64_t i = 0; i < size; i++) {
        uint32_t key = TYPED(scaled_key)(&own, levels[i]);
        uint32_t slot = TYPED(fine_slot)(&own, table + TYPED(coarse_bin)(&own, key), key);
        table[slot + 1] = (uint32_t)i + 1;
    }
    uint32_t *fine = table + n_bins + 1;
    for (uint32_t slot = 0, before = 0; slot < size / 2 + 2; slot++)
        fine[slot] = before = fine[slot] > before ? fine[slot] : before;
}

static int64_t TYPED(search)(const REAL *levels, int64_t low, int64_t high, REAL score)
{
    int64_t n = high - low;
    for (; n > 1; n -= n / 2)
        low += levels[low + n / 2 - 1] < score ? n / 2 : 0;
    return low + (levels[low] < score);
}

#ifndef HAS_CLIMB_MANY
/* `climb` for at most 256 scores, each from its own place. */
INLINE void TYPED(climb_many)(const REAL *levels, const uint32_t *places, const REAL *scores,
                              int64_t n, uint32_t *steps)
{
    UNROLL
    for (int64_t i = 0; i < n; i++)
        steps[i] = TYPED(climb)(levels + places[i], scores[i]);
}
#endif

/* Short loops rather than one, so that the arithmetic vectorises and cache misses overlap. */
INLINE void TYPED(locate_some)(const mlf_ladder *ladders, const int64_t *which, const REAL *levels,
                               const uint32_t *tables, const REAL *scores, int64_t n,
                               int64_t *slots)
{
    const mlf_ladder only = *ladders;
    uint32_t keys[256], bins[256][2], fine[256], places[256], steps[256], any = 0;
#define OWN (which ? ladders + which[i] : &only)
    for (int64_t i = 0; i < n; i++) {
        keys[i] = TYPED(scaled_key)(OWN, scores[i]);
        fine[i] = TYPED(coarse_bin)(OWN, keys[i]);
    }
    UNROLL
    for (int64_t i = 0; i < n; i++)
        memcpy(bins[i], tables + OWN->table + fine[i], sizeof bins[i]);
    for (int64_t i = 0; i < n; i++)
        fine[i] = TYPED(fine_slot)(OWN, bins[i], keys[i]);
    UNROLL
    for (int64_t i = 0; i < n; i++)
        places[i] = tables[OWN->table + fine[i]];
    if (which)
        for (int64_t i = 0; i < n; i++)
            steps[i] = TYPED(climb)(levels + OWN->start + places[i], scores[i]);
    else
        TYPED(climb_many)(levels + only.start, places, scores, n, steps);
    for (int64_t i = 0; i < n; i++) {
        slots[i] = scores[i] == scores[i] ? 2 * (OWN->start + places[i]) + steps[i] : -1;
        any |= steps[i];
    }
    for (int64_t i = 0; any >= 2 * LEADING && i < n; i++)
        if (steps[i] == 2 * LEADING) {
            const REAL *own = levels + OWN->start;
            int64_t end = tables[OWN->table + fine[i] + 1];
            int64_t at = TYPED(search)(own, (int64_t)places[i] + LEADING, end, scores[i]);
            slots[i] = 2 * (OWN->start + at) + (own[at] == scores[i]);
        }
#undef OWN
}

static void TYPED(locate)(const mlf_ladder *ladders, const int64_t *which, const void *levels,
                          const uint32_t *tables, const void *data, int64_t n, int64_t *slots)
{
    const REAL *scores = data;
    for (int64_t i = 0; i < n; i += 256) {
        int64_t some = least(256, n - i);
        for (unsigned line = 0; line < 4 * sizeof(REAL); line++)
            prefetch((uintptr_t)(scores + i) + AHEAD + 64 * line);
        if (which)
            TYPED(locate_some)(ladders, which + i, levels, tables, scores + i, some, slots + i);
        else
            TYPED(locate_some)(ladders, NULL, levels, tables, scores + i, some, slots + i);
    }
}
