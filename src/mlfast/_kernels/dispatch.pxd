from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef fused real:
    float
    double

ctypedef fused item:
    int64_t
    double


cdef extern from "primitives.h" nogil:
    enum:
        MLF_SLACK
        MLF_SHORT
        MLF_DEPTH
        MLF_PAGE
        MLF_LANES
        MLF_BINS
        MLF_HAS_NAN
        MLF_OUTSIDE_UNIT
        MLF_ABOVE_COLUMN
        MLF_ABOVE_ROW
        MLF_EQUAL_ROW

    ctypedef struct mlf_rows:
        const void *scores
        const int64_t *row_starts
        int64_t width
        int64_t n_rows
        const int64_t *cell_starts
        const int64_t *positions
        int64_t most
        int32_t *above
        int32_t *tied

    ctypedef struct mlf_curve:
        int64_t start
        int64_t size
        int64_t table
        int64_t ties
        int32_t bits

    ctypedef struct mlf_pages:
        const void *items
        const double *weights
        const int64_t *sizes
        const int64_t *list
        int64_t n

    ctypedef struct mlf_page_writer:
        const uint16_t *groups
        const uint8_t *kept
        uint32_t *dropped
        uint32_t *ends
        int64_t *owners
        void *items
        double *weights
        uint32_t n_pages

    ctypedef struct mlf_histogram:
        pass

    ctypedef struct mlf_score_primitives:
        int (*inspect)(const void *, int64_t) noexcept nogil
        int64_t (*cut)(const void *, int64_t, int64_t, const void *, int, uint64_t *) noexcept nogil
        int (*count)(const mlf_rows *) noexcept nogil
        int (*patterns)(const void *, int64_t, int64_t, const uint64_t *, int32_t *) noexcept nogil
        int64_t (*count_equal)(const void *, int64_t, int64_t) noexcept nogil
        void (*rank_sorted)(
            const mlf_rows *, int64_t, const void *, void *, int32_t *, int32_t *, int32_t *
        ) noexcept nogil
        void (*highest)(
            const void *, int64_t, int64_t, const int64_t *, int64_t, void *, int64_t
        ) noexcept nogil
        void (*index)(mlf_curve *, const void *, uint32_t *) noexcept nogil
        void (*locate)(
            const mlf_curve *, const int64_t *, const void *, const uint32_t *, const void *,
            int64_t, int64_t *,
        ) noexcept nogil
        void (*count_bins)(
            const mlf_curve *, const void *, const uint32_t *, const mlf_pages *, int64_t, int64_t,
            void *,
        ) noexcept nogil
        void (*copy_negatives)(
            const void *, const uint64_t *, int64_t, int64_t, void *
        ) noexcept nogil
        void (*transpose_negatives)(
            const void *, const uint64_t *, int64_t, int64_t, void *, int64_t, int
        ) noexcept nogil
        void (*append_negatives)(
            mlf_page_writer *, const void *, const uint64_t *, int64_t, int64_t, const double *
        ) noexcept nogil
        int64_t (*list_errors)(
            const void *, int64_t, const uint64_t *, int, double *, double *, int64_t *
        ) noexcept nogil
        int64_t (*sum_errors)(
            const void *, int64_t, int64_t, const uint64_t *, const double *, int, double *,
            double *, double *,
        ) noexcept nogil

    ctypedef struct mlf_primitives:
        const char *name
        int count_limit
        mlf_score_primitives f32
        mlf_score_primitives f64
        void (*match)(
            const void *, int64_t, int64_t, int, uint64_t, uint64_t, uint64_t *, uint64_t *,
            int64_t *,
        ) noexcept nogil
        void (*list_bits)(
            const uint64_t *, int64_t, int64_t, int64_t, int64_t *, int64_t *
        ) noexcept nogil
        void (*count_rows)(const uint64_t *, int64_t, int64_t, double *) noexcept nogil
        void (*sum_columns)(
            const uint64_t *, int64_t, int64_t, const double *, double *
        ) noexcept nogil
        void (*sum_defined)(const double *, const double *, int64_t, double *) noexcept nogil
        void (*sum_draws)(
            const uint8_t *, const int64_t *, int64_t, const int32_t *, const double *, double *
        ) noexcept nogil
        void (*order)(const mlf_rows *, int32_t *, int32_t *, int32_t *) noexcept nogil
        void (*sum_ranks)(
            const int64_t *, int64_t, const int32_t *, const int32_t *, double *, double *
        ) noexcept nogil
        void (*transpose)(
            const intptr_t *, int64_t, int64_t, int64_t, int, void *, int64_t
        ) noexcept nogil
        void (*widen_half)(const uint16_t *, int64_t, float *) noexcept nogil
        int64_t (*count_suffixes)(
            const mlf_pages *, const float *, int64_t, uint32_t *, uint32_t *, mlf_histogram *
        ) noexcept nogil

    void mlf_prefetch(size_t address)
    const mlf_primitives *mlf_available(int rank)
    int64_t mlf_index_size(int64_t size, int32_t *bits)


cdef const mlf_primitives *simd() noexcept nogil


cdef inline const mlf_score_primitives *simd_for(size_t itemsize) noexcept nogil:
    return &simd().f32 if itemsize == 4 else &simd().f64


cdef inline const item *first_or_null(const item[::1] items) noexcept:
    if items is None:
        return NULL
    return &items[0]
