/* Finds scores among a curve's sorted thresholds. Included once for float and once for double.
 *
 * A piecewise-linear map, which keeps the order of the scores, takes each to one bit of a bitmap.
 * The map cuts the range of keys into equal segments, and gives each a share of the bitmap's words
 * by how many thresholds it holds: about two to a word. Each threshold sets its bit, or if that is
 * taken the next clear one of the word. Most scores meet a clear bit, and then the set bits before
 * it count the thresholds below. The others are compared with the word's thresholds, by binary
 * search where those crowd, so the worst case is logarithmic.
 *
 * A curve's table starts with an entry per segment: 32 * (its first word) + (the shift that takes
 * a key within the segment to its bit). One more is NaN's. Then come the words, one that
 * ends them, and NaN's.
 */
#ifndef MLF_SEARCH_H
#define MLF_SEARCH_H

#define AT_ONCE 512 /* scores */

typedef struct {
    uint32_t bitmap;
    uint32_t first; /* the number of thresholds before the word's */
} search_word;

INLINE uint32_t nan_segment(const mlf_curve *curve) { return 1u << curve->bits; }

INLINE search_word *words_of(const mlf_curve *curve, const uint32_t *tables)
{
    return (search_word *)(tables + curve->table + nan_segment(curve) + 2);
}

INLINE uint32_t bit_of(uint32_t entry, uint32_t fraction)
{
    return (entry & ~31u) + (fraction >> (entry & 31));
}

#ifndef HAS_READ_BITMAP
/* For n scores, a multiple of 8, replaces each segment with its word, and each fraction with the
 * number of thresholds that the bitmap puts below it. Bit i of `unsettled`, which starts as 0, is
 * set if that may be wrong. Prefetches 32 bytes from `upcoming` for each 8 scores. */
INLINE void read_bitmap(const uint32_t *entries, const void *words, int64_t n, uint32_t *segments,
                        uint32_t *fractions, uint64_t *unsettled, uintptr_t upcoming)
{
    for (int64_t i = 0; i < n; i += 8)
        prefetch(upcoming + 4 * (uintptr_t)i);
    for (int64_t first = 0; first < n; first += 64) {
        uint64_t met = 0;
        for (int64_t i = first; i < least(first + 64, n); i++) {
            uint32_t bit = bit_of(entries[segments[i]], fractions[i]);
            const search_word *word = (const search_word *)words + bit / 32;
            uint32_t upto = word->bitmap << (31 - bit % 32);
            segments[i] = bit / 32;
            fractions[i] = word->first + (uint32_t)popcount(upto);
            met |= (uint64_t)(upto >> 31) << (i - first);
        }
        unsettled[first / 64] = met;
    }
}
#endif

/* These two read several bins before they add to any. Where a processor lets no load pass a store
 * whose address is not yet known, as in some containers, that is three times as fast. */
INLINE void add_ones(const uint32_t *bins, int64_t n, uint32_t *counts)
{
    for (; n >= 16; n -= 16, bins += 16) {
        uint64_t pairs[8];
        EACH(i, 8) memcpy(pairs + i, bins + 2 * i, sizeof *pairs);
        EACH(i, 8) counts[(uint32_t)pairs[i]]++, counts[pairs[i] >> 32]++;
    }
    while (n--)
        counts[*bins++]++;
}

/* `volatile` stops compilers from moving the loads back down. */
INLINE void add_weights(const volatile uint32_t *bins, int64_t n, const double *weights,
                        double *sums, uintptr_t upcoming)
{
    for (; n >= 8; n -= 8, bins += 8, weights += 8, upcoming += 64) {
        size_t at[8];
        prefetch(upcoming);
        EACH(i, 8) at[i] = bins[i];
        EACH(i, 8) sums[at[i]] += weights[i];
    }
    while (n--)
        sums[*bins++] += *weights++;
}

/* Reads a byte of each cache line. A run of prefetches this long would partly be dropped. */
static void fetch(const void *from, const void *to)
{
    for (int64_t i = 0; i < (const char *)to - (const char *)from; i += 64)
        (void)((const volatile char *)from)[i];
}
#endif

/* An unsigned integer that rises with the score, and is the same for all that are near zero. */
INLINE UINT TYPED(key)(const mlf_curve *curve, REAL score)
{
    const UINT sign = (UINT)1 << (8 * sizeof(UINT) - 1), tiny = (UINT)curve->tiny;
    UINT bits = TYPED(bits_of)(score), size = bits & ~sign, negative = 0 - (UINT)(bits >= sign);
    size = (size > tiny ? size : tiny) - tiny;
    return sign + (size ^ negative) - negative;
}

/* The key's place in the curve's range, as a fraction of 32 bits. */
INLINE uint32_t TYPED(scaled_key)(const mlf_curve *curve, REAL score)
{
    UINT key = TYPED(key)(curve, score), low = (UINT)curve->low, high = (UINT)curve->high;
    key = key < low ? low : key;
    key = key > high ? high : key;
    return (uint32_t)((key - low) << curve->shift >> (8 * sizeof(UINT) - 32));
}

INLINE uint32_t TYPED(segment_of)(const mlf_curve *curve, REAL score)
{
    uint32_t segment = TYPED(scaled_key)(curve, score) >> (32 - curve->bits);
    return score == score ? segment : nan_segment(curve);
}

/* The score's place within its segment. */
INLINE uint32_t TYPED(fraction_of)(const mlf_curve *curve, REAL score)
{
    return TYPED(scaled_key)(curve, score) << curve->bits;
}

INLINE const search_word *TYPED(word_of)(const mlf_curve *curve, const uint32_t *tables, REAL score)
{
    uint32_t entry = tables[curve->table + TYPED(segment_of)(curve, score)];
    return words_of(curve, tables) + bit_of(entry, TYPED(fraction_of)(curve, score)) / 32;
}

static uint32_t TYPED(search)(const REAL *thresholds, int64_t low, int64_t high, REAL score)
{
    for (int64_t n = high - low; n > 1; n -= n / 2)
        low += thresholds[low + n / 2 - 1] < score ? n / 2 : 0;
    low += thresholds[low] < score;
    return (uint32_t)(2 * low + (thresholds[low] == score));
}

/* Most floats are near zero or huge, so the range of keys leaves out those that it can. It has
 * margins, so that scores outside it meet a clear bit. */
static void TYPED(set_range)(mlf_curve *curve, const REAL *thresholds)
{
    const int top = 8 * sizeof(UINT) - 1;
    int64_t zero = TYPED(search)(thresholds, 0, curve->size, 0);
    REAL below = zero > 1 ? -thresholds[zero / 2 - 1] : INFINITY;
    REAL above = thresholds[(zero + 1) / 2]; /* or NaN */
    curve->tiny = TYPED(bits_of)((above < below ? above : below) / 2);

    int64_t first = thresholds[0] == -INFINITY, last = curve->size - 1;
    last -= last >= 0 && thresholds[last] == INFINITY;
    UINT low = TYPED(key)(curve, first <= last ? thresholds[first] : 0);
    UINT high = TYPED(key)(curve, first <= last ? thresholds[last] : 0);
    UINT margin = (high - low) / 8 + 1;
    curve->low = low -= low < margin ? low : margin;
    curve->high = high += (UINT)~high < margin ? (UINT)~high : margin;
    curve->shift = 0;
    while (!((high - low) << curve->shift >> top))
        curve->shift++;
}

/* Sets the bits of a segment's thresholds, and `first` in each word that follows one of them. */
INLINE void TYPED(set_bits)(const mlf_curve *curve, const REAL *thresholds, int64_t first,
                            int64_t last, uint32_t entry, search_word *words)
{
    uint32_t bits[AT_ONCE], previous = 0, bitmap = 0;
    for (; first < last; first += AT_ONCE) {
        int64_t n = least(AT_ONCE, last - first);
        for (int64_t i = 0; i < n; i++)
            bits[i] = bit_of(entry, TYPED(fraction_of)(curve, thresholds[first + i]));
        for (int64_t i = 0; i < n; i++) {
            uint32_t word = bits[i] / 32;
            bitmap &= 0 - (uint32_t)(word == previous);
            bitmap |= bitmap + (1u << bits[i] % 32); /* the carry finds the next clear bit */
            words[word].bitmap = bitmap;
            words[word + 1].first = (uint32_t)(first + i + 1);
            previous = word;
        }
    }
}

/* All but the range of keys is set, and this curve's part of `tables` is zero. */
static void TYPED(index)(mlf_curve *curve, const void *all, uint32_t *tables)
{
    const REAL *thresholds = (const REAL *)all + curve->start;
    TYPED(set_range)(curve, thresholds);
    const mlf_curve own = *curve;
    search_word *words = words_of(&own, tables);
    uint32_t *entries = tables + own.table, n_words = 0;
    for (int64_t segment = 0, last = 0; segment < nan_segment(&own); segment++) {
        int64_t first = last;
        for (int64_t step = 64; step; step /= 8)
            while (last + step <= own.size &&
                   TYPED(segment_of)(&own, thresholds[last + step - 1]) == segment)
                last += step;
        uint32_t doublings = 0;
        for (int64_t most = mlf_most_words(last - first, own.size); most > 1; most /= 2)
            doublings++;
        entries[segment] = 32 * n_words + 27 - doublings;
        TYPED(set_bits)(&own, thresholds, first, last, entries[segment], words);
        n_words += 1u << doublings;
    }
    for (uint32_t word = 0, first = 0; word < n_words; word++)
        words[word].first = first = words[word].first > first ? words[word].first : first;
    words[n_words++].first = (uint32_t)own.size;
    entries[nan_segment(&own)] = 32 * n_words + 27;
    words[n_words].first = (uint32_t)(own.size + own.ties);
}

/* The bin of a score, by comparing it with the thresholds of its word. */
INLINE uint32_t TYPED(settle)(const REAL *thresholds, const search_word *word, REAL score)
{
    uint32_t more = TYPED(leading_bin)(thresholds + word->first, score);
    if (RARELY(more == 2 * LEADING))
        return TYPED(search)(thresholds, word->first + LEADING, word[1].first, score);
    return 2 * word->first + more;
}

/* Gives the place of each score's count. Short loops rather than one, so that the arithmetic
 * vectorises and cache misses overlap. */
static void TYPED(locate_batch)(const mlf_curve *curve, const void *all, const uint32_t *tables,
                                const REAL *scores, int64_t n, uint32_t *restrict bins,
                                uintptr_t upcoming)
{
    const mlf_curve own = *curve;
    const REAL *thresholds = (const REAL *)all + own.start;
    const search_word *words = words_of(&own, tables);
    uint32_t places[AT_ONCE + 8], settled[AT_ONCE];
    uint64_t flags[AT_ONCE / 64] = {0};
    int64_t unsettled[AT_ONCE + MLF_SLACK], n_unsettled = 0;
    for (int64_t i = 0; i < n; i++) {
        places[i] = TYPED(segment_of)(&own, scores[i]);
        bins[i] = TYPED(fraction_of)(&own, scores[i]);
    }
    for (int64_t i = n; i % 8; i++)
        places[i] = bins[i] = nan_segment(&own);
    read_bitmap(tables + own.table, words, (n + 7) / 8 * 8, places, bins, flags, upcoming);
    for (int64_t i = 0; i < n; i += 64) {
        list_word(flags[i / 64], i, 6, unsettled + n_unsettled);
        n_unsettled += popcount(flags[i / 64]);
    }
    for (int64_t i = 0; i < n_unsettled; i++)
        settled[i] = TYPED(settle)(thresholds, words + places[unsettled[i]], scores[unsettled[i]]);
    UNROLL
    for (int64_t i = 0; i < n_unsettled; i++)
        bins[unsettled[i]] = settled[i] / 2 + settled[i] % 2 * (uint32_t)own.ties;
}

INLINE void TYPED(locate_in_one)(const mlf_curve *curve, const REAL *thresholds,
                                 const uint32_t *tables, const REAL *scores, int64_t n,
                                 int64_t *bins)
{
    uint32_t own[AT_ONCE], ties = (uint32_t)curve->ties;
    TYPED(locate_batch)(curve, thresholds, tables, scores, n, own, (uintptr_t)scores + AHEAD);
    for (int64_t i = 0; i < n; i++)
        bins[i] = 2 * curve->start + (own[i] < ties ? 2 * own[i] : 2 * (own[i] - ties) + 1);
}

INLINE void TYPED(locate_in_each)(const mlf_curve *curves, const int64_t *which,
                                  const REAL *thresholds, const uint32_t *tables,
                                  const REAL *scores, int64_t n, int64_t *bins)
{
    const search_word *words[AT_ONCE];
    for (int64_t i = 0; i < n; i++)
        words[i] = TYPED(word_of)(curves + which[i], tables, isnan(scores[i]) ? 0 : scores[i]);
    for (int64_t i = 0; i < n; i++)
        prefetch((uintptr_t)(thresholds + curves[which[i]].start + words[i]->first));
    for (int64_t i = 0; i < n; i++) {
        int64_t start = curves[which[i]].start;
        bins[i] = 2 * start + TYPED(settle)(thresholds + start, words[i], scores[i]);
    }
}

static void TYPED(locate)(const mlf_curve *curves, const int64_t *which, const void *thresholds,
                          const uint32_t *tables, const void *data, int64_t n, int64_t *bins)
{
    const REAL *scores = data;
    for (int64_t first = 0; first < n; first += AT_ONCE) {
        int64_t some = least(AT_ONCE, n - first);
        if (which)
            TYPED(locate_in_each)(curves, which + first, thresholds, tables, scores + first, some,
                                  bins + first);
        else
            TYPED(locate_in_one)(curves, thresholds, tables, scores + first, some, bins + first);
        for (int64_t i = first; i < first + some; i++)
            bins[i] = scores[i] == scores[i] ? bins[i] : -1;
    }
}

static void TYPED(count_bins)(const mlf_curve *curve, const void *all, const uint32_t *tables,
                              const mlf_pages *pages, int64_t first, int64_t last, void *out)
{
    const REAL *thresholds = (const REAL *)all + curve->start;
    size_t count_size = pages->weights ? sizeof(double) : sizeof(uint32_t);
    char *counts = (char *)out + (size_t)curve->start * count_size;
    int64_t total = 0;
    for (int64_t i = 0; i < pages->n; i++)
        total += pages->sizes[pages->list[i]];
    /* Reading in order saves a miss on each cache line, if the scores will meet most of them. */
    if (first < last && last - first <= 4 * total) {
        fetch(thresholds + first, thresholds + last);
        fetch(TYPED(word_of)(curve, tables, thresholds[first]),
              TYPED(word_of)(curve, tables, thresholds[last - 1]));
        fetch(counts + (size_t)first * count_size, counts + (size_t)last * count_size);
        if (sizeof(REAL) == 4 && last - first < curve->size) /* so many float32 often tie */
            fetch(counts + (size_t)(curve->ties + first) * count_size,
                  counts + (size_t)(curve->ties + last) * count_size);
    }
    const REAL *items = pages->items;
    uint32_t bins[AT_ONCE];
    for (int64_t i = 0; i < pages->n; i++) {
        int64_t start = pages->list[i] * MLF_PAGE;
        int64_t next = i + 1 < pages->n ? pages->list[i + 1] * MLF_PAGE : start + AT_ONCE;
        for (int64_t left = pages->sizes[pages->list[i]]; left > 0; left -= AT_ONCE) {
            int64_t n = least(AT_ONCE, left);
            uintptr_t upcoming = (uintptr_t)items + (uintptr_t)(next * (int64_t)sizeof(REAL));
            TYPED(locate_batch)(curve, all, tables, items + start, n, bins, upcoming);
            if (pages->weights)
                add_weights(bins, n, pages->weights + start, (double *)counts,
                            (uintptr_t)pages->weights + (uintptr_t)next * sizeof(double));
            else
                add_ones(bins, n, (uint32_t *)counts);
            start += AT_ONCE, next += AT_ONCE;
        }
    }
}
