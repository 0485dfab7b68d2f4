/* Sorts scores into pages by their prefix, and counts the float32 scores of one prefix by a
 * histogram of their suffixes, unless they are few. Included for float and for double. */
#ifndef MLF_PAGES_H
#define MLF_PAGES_H

#define FEW_SCORES 640      /* scores that are appended at a time */
#define ABREAST 6           /* of those, as many as x86-64 has registers for */
#define FEW_SUFFIXES 8192   /* that may be compared with each threshold */
#define FEW_PAIRS (1 << 18) /* which are quicker to compare than a histogram is to add up */

/* Returns the first place of a group's next page. Pages are taken in order, so the start of a
 * later one can be prefetched. Inlined, this would crowd the registers of `append`. */
OUT_OF_LINE size_t take_page(mlf_page_writer *writer, size_t group, size_t itemsize)
{
    if (!writer->kept[group]) {
        writer->dropped[group] += MLF_PAGE;
        return 0;
    }
    uint32_t first = writer->n_pages * MLF_PAGE;
    writer->owners[writer->n_pages++] = (int64_t)group;
    size_t later = first + (size_t)4 * MLF_PAGE;
    prefetch((uintptr_t)writer->items + later * itemsize);
    if (writer->weights)
        prefetch((uintptr_t)writer->weights + later * sizeof(double));
    return first;
}

/* The thresholds of one prefix, and what has been counted among them. */
typedef struct {
    const float *thresholds;
    int64_t size;
    uint32_t *below, *at;
    int64_t above;
} prefix_counts;

static void add_by_search(prefix_counts *counts, size_t suffix, uint32_t amount)
{
    uint32_t bits = (bits_of_f32(counts->thresholds[0]) & 0xFFFF0000) | (uint32_t)suffix;
    float score;
    memcpy(&score, &bits, sizeof score);
    if (score > counts->thresholds[counts->size - 1]) {
        counts->above += amount;
        return;
    }
    uint32_t bin = search_f32(counts->thresholds, 0, counts->size, score);
    (bin % 2 ? counts->at : counts->below)[bin / 2] += amount;
}

/* A byte holds 8 times its count, so it wraps at 32, and eight counts add up within a byte.
 * Without `checks`, what wraps is lost. */
INLINE void add_to_histogram(prefix_counts *counts, const uint16_t *suffixes, int64_t n,
                             uint8_t *histogram, int checks, uintptr_t upcoming)
{
    uint16_t wrapped[MLF_PAGE], *end = wrapped;
    for (const uint16_t *stop = suffixes + n / 16 * 16; suffixes < stop; suffixes += 16) {
        uint64_t fours[4];
        prefetch(upcoming += sizeof fours);
        EACH(i, 4) memcpy(fours + i, suffixes + 4 * i, sizeof *fours);
        EACH(i, 16) {
            uint16_t suffix = (uint16_t)(fours[i / 4] >> i % 4 * 16);
            if (RARELY((histogram[suffix] += 8) == 0 && checks))
                *end++ = suffix;
        }
    }
    while (end > wrapped)
        add_by_search(counts, *--end, 32);
    for (n %= 16; n--; suffixes++)
        if (RARELY((histogram[*suffixes] += 8) == 0 && checks))
            add_by_search(counts, *suffixes, 32);
}

/* Eight counts as a number, the first in its lowest byte. */
INLINE uint64_t eight_counts(const uint8_t *p)
{
    uint64_t low = p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
    uint64_t high = p[4] | (uint32_t)p[5] << 8 | (uint32_t)p[6] << 16 | (uint32_t)p[7] << 24;
    return (high << 32 | low) >> 3;
}

INLINE int32_t sum_of_eight(uint64_t counts) { return (int32_t)(counts * 0x0101010101010101 >> 56); }

#ifndef HAS_SUM_EIGHTS
/* Gives the sum of the counts before each of n eights, a multiple of 8. Returns that of all. */
INLINE int32_t sum_eights(const uint8_t *bytes, int64_t n, int32_t *before)
{
    int32_t total = 0;
    for (int64_t i = 0; i < n; i++) {
        before[i] = total;
        total += sum_of_eight(eight_counts(bytes + 8 * i));
    }
    return total;
}
#endif

INLINE void add_histogram(prefix_counts *counts, const mlf_histogram *histogram, int32_t total)
{
    const uint8_t *bytes = histogram->bytes;
    const float *thresholds = counts->thresholds;
    int32_t passed = 0;
    const int falling = bits_of_f32(thresholds[0]) >> 31; /* as negative numbers rise */
    for (int64_t i = 0; i < counts->size; i++) {
        size_t suffix = bits_of_f32(thresholds[i]) & 0xFFFF;
        uint64_t leading = eight_counts(bytes + suffix / 8 * 8) << (~suffix % 8 * 8);
        int32_t upto = histogram->before[suffix / 8] + sum_of_eight(leading);
        int32_t tied = (int32_t)(leading >> 56);
        int32_t below = falling ? total - upto : upto - tied;
        counts->below[i] += (uint32_t)(below - passed);
        counts->at[i] += (uint32_t)tied;
        passed = below + tied;
    }
    counts->above += total - passed;
}

/* Returns the sum of the histogram's counts. */
INLINE int32_t fill_histogram(prefix_counts *counts, const mlf_pages *pages,
                              mlf_histogram *histogram, int checks)
{
    const uint16_t *items = pages->items;
    memset(histogram->bytes, 0, sizeof histogram->bytes);
    for (int64_t i = 0; i < pages->n; i++) {
        int64_t page = pages->list[i], later = pages->list[least(i + 3, pages->n - 1)];
        add_to_histogram(counts, items + page * MLF_PAGE, pages->sizes[page], histogram->bytes,
                         checks, (uintptr_t)(items + later * MLF_PAGE));
    }
    return sum_eights(histogram->bytes, sizeof histogram->bytes / 8, histogram->before);
}

/* Counts seldom wrap unless they are high on average, and their sum tells if one did. Once that has
 * happened, all are checked. */
static void count_by_histogram(prefix_counts *counts, const mlf_pages *pages, int64_t n,
                               mlf_histogram *histogram)
{
    histogram->wraps = histogram->wraps || n > 8 * (int64_t)sizeof histogram->bytes ||
                       fill_histogram(counts, pages, histogram, 0) < n;
    add_histogram(counts, histogram,
                  histogram->wraps ? fill_histogram(counts, pages, histogram, 1) : (int32_t)n);
}

/* Compares each threshold with all of at most FEW_SUFFIXES. */
static void count_by_comparing(prefix_counts *counts, const mlf_pages *pages)
{
    /* Makes a suffix a signed number that rises with its score. */
    const uint16_t flips = bits_of_f32(counts->thresholds[0]) >> 31 ? 0x7FFF : 0x8000;
    int16_t keys[FEW_SUFFIXES];
    int32_t n = 0, passed = 0;
    for (int64_t i = 0; i < pages->n; i++) {
        const uint16_t *suffixes = (const uint16_t *)pages->items + pages->list[i] * MLF_PAGE;
        for (int64_t j = 0; j < pages->sizes[pages->list[i]]; j++)
            keys[n++] = (int16_t)(suffixes[j] ^ flips);
    }
    for (int64_t i = 0; i < counts->size; i++) {
        int16_t key = (int16_t)(bits_of_f32(counts->thresholds[i]) ^ flips), below = 0, tied = 0;
        UNROLL
        for (int32_t j = 0; j < n; j++)
            below += keys[j] < key, tied += keys[j] == key;
        counts->below[i] += (uint32_t)(below - passed);
        counts->at[i] += (uint32_t)tied;
        passed = below + tied;
    }
    counts->above += n - passed;
}

static int64_t count_suffixes(const mlf_pages *pages, const float *thresholds, int64_t size,
                              uint32_t *below, uint32_t *at, mlf_histogram *histogram)
{
    prefix_counts counts = {thresholds, size, below, at, 0};
    int64_t n = 0;
    for (int64_t i = 0; i < pages->n; i++)
        n += pages->sizes[pages->list[i]];
    if (n <= FEW_SUFFIXES && size * (n + 256) <= FEW_PAIRS)
        count_by_comparing(&counts, pages);
    else if (n)
        count_by_histogram(&counts, pages, n, histogram);
    return counts.above;
}
#endif

/* A few at a time, with the loads before the stores, as in `add_ones`. A page fills so slowly that
 * lines prefetched with it would leave the cache unused, so each store prefetches what follows. */
INLINE void TYPED(append)(mlf_page_writer *writer, const REAL *scores, int64_t n, double weight,
                          int suffixes, uintptr_t upcoming)
{
    const uint16_t *groups = writer->groups;
    uint32_t *ends = writer->ends;
    void *items = writer->items;
    size_t itemsize = suffixes ? sizeof(uint16_t) : sizeof(REAL);
    double *weights = suffixes ? NULL : writer->weights;
    for (const REAL *end = scores + n; scores < end; scores += ABREAST) {
        size_t at[ABREAST];
        prefetch(upcoming += ABREAST * sizeof *scores);
        EACH(i, ABREAST) at[i] = bits_of_f32((float)scores[i]) >> 16;
        EACH(i, ABREAST) at[i] = suffixes ? at[i] : groups[at[i]];
        EACH(i, ABREAST) {
            size_t place = ends[at[i]];
            if (RARELY(place % MLF_PAGE == 0))
                place = take_page(writer, at[i], itemsize);
            ends[opaque(at[i])] = (uint32_t)place + 1;
            at[i] = place;
        }
        EACH(i, ABREAST) {
            REAL score = ((const volatile REAL *)scores)[i]; /* again, to spare registers */
            prefetch((uintptr_t)items + (at[i] + 4) * itemsize);
            at[i] = opaque(at[i]);
            if (suffixes)
                ((uint16_t *)items)[at[i]] = (uint16_t)bits_of_f32((float)score);
            else
                ((REAL *)items)[at[i]] = score;
        }
        if (weights)
            EACH(i, ABREAST) {
                prefetch((uintptr_t)(weights + at[i]) + 64);
                weights[at[i]] = weight;
            }
    }
}

/* A little at a time, so that the wait for the next scores passes while these are appended. */
static void TYPED(append_negatives)(mlf_page_writer *writer, const void *data,
                                    const uint64_t *relevant, int64_t n_rows, int64_t width,
                                    const double *weights)
{
    const REAL *scores = data;
    REAL negatives[FEW_SCORES + ABREAST];
    if (!relevant) {
        int64_t n = n_rows * width, whole = n - n % ABREAST;
        EACH(i, ABREAST) negatives[i] = whole + i < n ? scores[whole + i] : NAN;
        TYPED(append)(writer, scores, whole, 1, 1, (uintptr_t)scores + AHEAD);
        TYPED(append)(writer, negatives, ABREAST, 1, 1, 0);
        return;
    }
    int64_t n_words = (width + 63) / 64;
    int64_t step = weights || width > FEW_SCORES ? 1 : FEW_SCORES / width;
    for (int64_t row = 0; row < n_rows; row += step)
        for (int64_t first = 0; first < width; first += FEW_SCORES) {
            int64_t height = least(step, n_rows - row), length = least(FEW_SCORES, width - first);
            int64_t n = height * length;
            const REAL *own = scores + row * width + first;
            TYPED(copy_negatives)(own, relevant + row * n_words + first / 64, height, length,
                                  negatives);
            while (n % ABREAST)
                negatives[n++] = NAN;
            uintptr_t upcoming = (uintptr_t)own + AHEAD;
            if (writer->groups)
                TYPED(append)(writer, negatives, n, weights ? weights[row] : 1, 0, upcoming);
            else
                TYPED(append)(writer, negatives, n, 1, 1, upcoming);
        }
}
