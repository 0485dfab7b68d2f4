/* The operations of order.h, for AVX-512. */
#define FEW 8
#define HAS_ORDER_FOUR

/* As in avx2_order.h, for n vectors. */
INLINE void exchange(__m512i *keys, int n, int apart)
{
    const __m512i partners = _mm512_xor_si512(lanes16(), _mm512_set1_epi32(apart));
    const __mmask16 later = apart & 8 ? 0xFF00 : apart & 4 ? 0xF0F0 : apart & 2 ? 0xCCCC : 0xAAAA;
    for (int i = 0; i < n; i++) {
        __m512i own = keys[i];
        __m512i met = apart == 1   ? _mm512_shuffle_epi32(own, 0xB1)
                      : apart == 2 ? _mm512_shuffle_epi32(own, 0x4E)
                      : apart == 3 ? _mm512_shuffle_epi32(own, 0x1B)
                                   : _mm512_permutexvar_epi32(partners, own);
        keys[i] = _mm512_mask_max_epi32(_mm512_min_epi32(own, met), later, own, met);
    }
}

INLINE void sort_eights(__m512i *keys, int n)
{
    exchange(keys, n, 1);
    exchange(keys, n, 3), exchange(keys, n, 1);
    exchange(keys, n, 7), exchange(keys, n, 2), exchange(keys, n, 1);
}

INLINE __m512i keys_to_order(__m512i counts, __mmask16 used)
{
    return _mm512_mask_or_epi32(_mm512_set1_epi32(INT32_MAX), used, _mm512_slli_epi32(counts, 4),
                                lanes16());
}

INLINE __m512i load_two(const int32_t *cells, const int64_t starts[2])
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(load(cells + starts[0])),
                              load(cells + starts[1]), 1);
}

INLINE void store_two(int32_t *cells, const int64_t starts[2], __m512i both)
{
    store(cells + starts[0], _mm512_castsi512_si256(both));
    store(cells + starts[1], _mm512_extracti64x4_epi64(both, 1));
}

INLINE void order_four(const int64_t starts[5], const int32_t *above_in, const int32_t *tied_in,
                       int32_t *above, int32_t *tied, int32_t *source)
{
    int64_t at[5];
    __m512i keys[2];
    memcpy(at, starts, sizeof at);
    for (int i = 0; i < 2; i++) {
        const int64_t *own = at + 2 * i;
        uint64_t used = (lowest(own[1] - own[0]) & 0xFF) | lowest(own[2] - own[1]) << 8;
        keys[i] = keys_to_order(load_two(above_in, own), (__mmask16)used);
    }
    sort_eights(keys, 2);
    for (int i = 0; i < 2; i++) {
        const int64_t *own = at + 2 * i;
        store_two(tied, own, _mm512_permutexvar_epi32(keys[i], load_two(tied_in, own)));
        store_two(above, own, _mm512_srli_epi32(keys[i], 4));
        store_two(source, own, _mm512_and_si512(keys[i], _mm512_set1_epi32(7)));
    }
}

/* Up to 16 cells go through the network. More are each placed by counting the keys below. */
INLINE void order_many(const int32_t *above_in, const int32_t *tied_in, int32_t n, int32_t *above,
                       int32_t *tied, int32_t *source)
{
    if (n <= 16) {
        __mmask16 used = (__mmask16)lowest(n);
        __m512i keys = keys_to_order(load64(above_in), used);
        sort_eights(&keys, 1);
        exchange(&keys, 1, 15), exchange(&keys, 1, 4), exchange(&keys, 1, 2), exchange(&keys, 1, 1);
        _mm512_mask_storeu_epi32(tied, used, _mm512_permutexvar_epi32(keys, load64(tied_in)));
        _mm512_mask_storeu_epi32(above, used, _mm512_srli_epi32(keys, 4));
        _mm512_mask_storeu_epi32(source, used, _mm512_and_si512(keys, _mm512_set1_epi32(15)));
        return;
    }
    for (int32_t start = 0; start < n; start += 16) {
        __m512i own = _mm512_add_epi32(_mm512_slli_epi32(load64(above_in + start), 9),
                                       _mm512_add_epi32(lanes16(), _mm512_set1_epi32(start)));
        __m512i places = _mm512_setzero_si512();
        int32_t place[16];
        for (int32_t j = 0; j < n; j++) {
            __mmask16 after = _mm512_cmpgt_epi32_mask(own, _mm512_set1_epi32(above_in[j] << 9 | j));
            places = _mm512_mask_add_epi32(places, after, places, _mm512_set1_epi32(1));
        }
        store64(place, places);
        for (int32_t i = start; i < least(n, start + 16); i++) {
            above[place[i - start]] = above_in[i];
            tied[place[i - start]] = tied_in[i];
            source[place[i - start]] = i;
        }
    }
}

#define HAS_LIST_TAKEN

INLINE int64_t list_taken(const int32_t *slots, int32_t n, int32_t *places, int32_t *held)
{
    const int32_t *start = places;
    for (int32_t i = 0; i < n; i += 16) {
        __m512i some = _mm512_maskz_loadu_epi32((__mmask16)lowest(least(n - i, 16)), slots + i);
        __m512i at = _mm512_add_epi32(lanes16(), _mm512_set1_epi32(i));
        __mmask16 taken = _mm512_test_epi32_mask(some, some);
        __mmask16 kept = (__mmask16)lowest(popcount(taken));
        some = _mm512_sub_epi32(some, _mm512_set1_epi32(1));
        _mm512_mask_storeu_epi32(places, kept, _mm512_mask_compress_epi32(at, taken, at));
        _mm512_mask_storeu_epi32(held, kept, _mm512_mask_compress_epi32(some, taken, some));
        prefetch((uintptr_t)places + AHEAD), prefetch((uintptr_t)held + AHEAD);
        places += popcount(taken), held += popcount(taken);
    }
    return places - start;
}

#define HAS_SUM_ROW

INLINE void sum_row(const int32_t *above, const int32_t *tied, int32_t n, double *total,
                    double *quotients)
{
    __m512d numbers = _mm512_setr_pd(1, 2, 3, 4, 5, 6, 7, 8), sums = _mm512_setzero_pd();
    __m256d shares = _mm256_setzero_pd();
    __mmask8 odd = 0;
    int32_t done = 0;
    do {
        __mmask8 keep = (__mmask8)lowest(least(n - done, 8));
        prefetch((uintptr_t)(above + done) + AHEAD), prefetch((uintptr_t)(tied + done) + AHEAD);
        __m512d counts = _mm512_maskz_cvtepi32_pd(keep, load(above + done));
        __m512d share = _mm512_maskz_div_pd(keep, numbers, counts + 1);
        odd |= _mm256_mask_cmpneq_epi32_mask(keep, load(tied + done), _mm256_set1_epi32(1));
        shares = _mm256_add_pd(shares, _mm512_castpd512_pd256(share));
        shares = _mm256_add_pd(shares, _mm512_extractf64x4_pd(share, 1));
        sums = _mm512_add_pd(sums, counts);
        numbers = _mm512_add_pd(numbers, _mm512_set1_pd(8));
    } while ((done += 8) < n);
    __m256d halves = _mm512_castpd512_pd256(sums) + _mm512_extractf64x4_pd(sums, 1);
    __m256d pairs = _mm256_hadd_pd(halves, shares);
    __m128d both = _mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd(pairs, 1));
    *total = odd ? -1 : _mm_cvtsd_f64(both);
    _mm_storeh_pd(quotients, both);
}

/* Adds up each of four vectors, in the order of `sum_row`. */
INLINE __m256d add_across(const __m512d v[4])
{
    __m512d even = _mm512_shuffle_f64x2(v[0], v[2], 0x44) + _mm512_shuffle_f64x2(v[0], v[2], 0xEE);
    __m512d odd = _mm512_shuffle_f64x2(v[1], v[3], 0x44) + _mm512_shuffle_f64x2(v[1], v[3], 0xEE);
    __m512d pairs = _mm512_unpacklo_pd(even, odd) + _mm512_unpackhi_pd(even, odd);
    pairs = _mm512_shuffle_f64x2(pairs, pairs, 0xD8);
    return _mm512_castpd512_pd256(pairs) + _mm512_extractf64x4_pd(pairs, 1);
}

#define HAS_SUM_FOUR

/* `sum_row` for those of four rows that have at most FEW cells. */
INLINE void sum_four(const int64_t starts[5], const int32_t *above, const int32_t *tied,
                     double *totals, double *quotients)
{
    const __m256i one = _mm256_set1_epi32(1);
    __m512d counts[4], shares[4];
    FOUR(row) {
        __mmask8 keep = (__mmask8)lowest(starts[row + 1] - starts[row]);
        __mmask8 odd = _mm256_mask_cmpneq_epi32_mask(keep, load(tied + starts[row]), one);
        __m512d own = _mm512_maskz_cvtepi32_pd(keep, load(above + starts[row]));
        shares[row] = _mm512_maskz_div_pd(keep, _mm512_setr_pd(1, 2, 3, 4, 5, 6, 7, 8), own + 1);
        counts[row] = _mm512_mask_mov_pd(own, odd, _mm512_set1_pd(-INFINITY));
    }
    _mm256_storeu_pd(totals, _mm256_max_pd(add_across(counts), _mm256_set1_pd(-1)));
    _mm256_storeu_pd(quotients, add_across(shares));
}
