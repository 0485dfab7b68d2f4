/* The operations of order.h, for AVX2. */
#define FEW 8
#define HAS_ORDER_FOUR

/* Each lane meets the one whose number differs in the bits `apart`, and the later one keeps the
 * larger key. The steps of four rows take turns, which hides how long each takes. */
INLINE void exchange(__m256i keys[4], int apart)
{
    FOUR(row) {
        __m256i own = keys[row], met = apart == 7 ? _mm256_permute2x128_si256(own, own, 1) : own;
        met = apart == 1   ? _mm256_shuffle_epi32(met, 0xB1)
              : apart == 2 ? _mm256_shuffle_epi32(met, 0x4E)
                           : _mm256_shuffle_epi32(met, 0x1B);
        __m256i low = _mm256_min_epi32(own, met), high = _mm256_max_epi32(own, met);
        keys[row] = apart & 4   ? _mm256_blend_epi32(low, high, 0xF0)
                    : apart & 2 ? _mm256_blend_epi32(low, high, 0xCC)
                                : _mm256_blend_epi32(low, high, 0xAA);
    }
}

/* A bitonic network on keys made of the count and the cell's place. */
INLINE void order_four(const int64_t starts[5], const int32_t *above_in, const int32_t *tied_in,
                       int32_t *above, int32_t *tied, int32_t *source)
{
    __m256i keys[4];
    FOUR(row) {
        __m256i last = _mm256_set1_epi32((int32_t)(starts[row + 1] - starts[row] - 1));
        __m256i unused = _mm256_srli_epi32(_mm256_cmpgt_epi32(lanes(), last), 1);
        __m256i counts = _mm256_slli_epi32(load(above_in + starts[row]), 3);
        keys[row] = _mm256_max_epi32(_mm256_or_si256(counts, lanes()), unused);
    }
    exchange(keys, 1);
    exchange(keys, 3), exchange(keys, 1);
    exchange(keys, 7), exchange(keys, 2), exchange(keys, 1);
    FOUR(row) {
        int64_t at = starts[row];
        store(above + at, _mm256_srli_epi32(keys[row], 3));
        store(tied + at, _mm256_permutevar8x32_epi32(load(tied_in + at), keys[row]));
        store(source + at, _mm256_and_si256(keys[row], _mm256_set1_epi32(7)));
    }
}

/* Any number of cells, each placed by counting the keys below its own. */
INLINE void order_many(const int32_t *above_in, const int32_t *tied_in, int32_t n, int32_t *above,
                       int32_t *tied, int32_t *source)
{
    for (int32_t first = 0; first < n; first += 16) {
        __m256i own[2], places[2] = {0};
        int32_t place[16];
        for (int half = 0, at = first; half < 2; half++, at += 8)
            own[half] = _mm256_add_epi32(_mm256_slli_epi32(load(above_in + at), 9),
                                         _mm256_add_epi32(lanes(), _mm256_set1_epi32(at)));
        for (int32_t j = 0; j < n; j++) {
            __m256i other = _mm256_set1_epi32(above_in[j] << 9 | j);
            for (int half = 0; half < 2; half++)
                places[half] = _mm256_sub_epi32(places[half], _mm256_cmpgt_epi32(own[half], other));
        }
        store(place, places[0]);
        store(place + 8, places[1]);
        for (int32_t i = first; i < least(n, first + 16); i++) {
            above[place[i - first]] = above_in[i];
            tied[place[i - first]] = tied_in[i];
            source[place[i - first]] = i;
        }
    }
}

#define HAS_SUM_ROW

/* Eight cells at a time, masked: where each row ends could not be guessed. */
INLINE void sum_row(const int32_t *above, const int32_t *tied, int32_t n, double *total,
                    double *quotients)
{
    const __m256i one = _mm256_set1_epi32(1);
    const __m256d unit = _mm256_set1_pd(1);
    __m256i places = lanes(), odd = _mm256_setzero_si256();
    __m256d sums = _mm256_setzero_pd(), shares = sums, numbers = _mm256_setr_pd(1, 2, 3, 4);
    int32_t done = 0;
    do {
        __m256i keep = _mm256_cmpgt_epi32(_mm256_set1_epi32(n), places);
        __m256i counts = _mm256_and_si256(load(above + done), keep);
        odd |= (load(tied + done) ^ one) & keep;
        for (int half = 0; half < 2; half++) {
            __m256d count = _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256(counts, 1)
                                                    : _mm256_castsi256_si128(counts));
            __m256d kept = _mm256_cmp_pd(numbers, _mm256_set1_pd(n), _CMP_LE_OQ);
            __m256d share = _mm256_div_pd(_mm256_and_pd(numbers, kept), _mm256_add_pd(count, unit));
            shares = _mm256_add_pd(shares, share);
            sums = _mm256_add_pd(sums, count);
            numbers = _mm256_add_pd(numbers, _mm256_set1_pd(4));
        }
        places = _mm256_add_epi32(places, _mm256_set1_epi32(8));
    } while ((done += 8) < n);
    __m256d pairs = _mm256_hadd_pd(sums, shares);
    __m128d both = _mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd(pairs, 1));
    *total = _mm256_testz_si256(odd, odd) ? _mm_cvtsd_f64(both) : -1;
    _mm_storeh_pd(quotients, both);
}
