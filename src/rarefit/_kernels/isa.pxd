from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

ctypedef Py_ssize_t Size

ctypedef fused real:
    float
    double


cdef extern from "simd/primitives.hpp" namespace "rarefit" nogil:
    cdef cppclass Centring[T]:
        const T* centres
        const T* lows
        const T* highs

    cdef cppclass LinearPrimitives[T]:
        void score_rows(const T*, Size, Size, Size, Centring[T], const T*, T*, Size) const
        void score_columns(const T**, Size, Size, Centring[T], const T*, T*, Size, bint) const
        void gather_rows(
            const T*, Size, Size, Size, Centring[T], const T*, Size, int, T*, Size, Size) const
        void gather_columns(
            const T**, Size, Size, Centring[T], const T*, Size, int, T*, Size, Size) const
        void logistic(
            const T*, const uint8_t*, const double*, Size, const double*, T*, Size, double*) const
        void softmax(T*, Size, Size, Size, T*) const
        void moments_rows(
            const T*, Size, Size, Size, Centring[double], const double*, double*, Size, Size) const
        void moments_column(const T*, Size, Centring[double], const double*, double*, Size) const

    enum:
        PANEL
        RUNGS
        STEPS

    struct RoundedPoints:
        int32_t* pairs
        float* steps
        float* norms

    cdef cppclass DistancePrimitives:
        void squares(
            const float*, Size, const float*, const float*, Size, Size, float*, float*) const
        void rounded_squares(RoundedPoints, Size, RoundedPoints, Size, Size, float*, float*) const
        float square(const float*, const float*, Size) const
        void round_points(const float*, Size, Size, const float*, RoundedPoints) const
        void arcsinh(const double*, Size, float, float*) const

    struct Decay:
        float nearest, rate, reach

    cdef cppclass NeighbourPrimitives:
        void hide(float*, const int32_t*, Size, int32_t) const
        float least(const float*, Size) const
        float most(const float*, Size) const
        float kth_bound(const float*, Size, Size) const
        Size find(const float*, Size, float, float, int32_t*) const
        float mass_within(const float*, const float*, Size, float) const
        void vote_keys(const float*, const float*, Size, float, float*) const
        float soft_sums(
            const float*, const float*, Size, Decay, bint, float*, int32_t*, double*) const
        float soft_slopes(float*, const float*, Size, float) const
        void spreads(const float*, const float*, const float*, Size, Size, double, double*) const

    enum:
        BIN_PANEL
        SET_BYTES
        INTERVAL
        FEW
        LOW
        ANY

    struct Split:
        int32_t feature, kind, parent, shift, limit

    struct CutRule:
        float residual_unit, hessian_unit, prior, l2, least_hessian, direction

    cdef cppclass TreePrimitives:
        void route(const Split*, const uint8_t*, Size, const uint8_t*, Size, uint8_t*) const
        void add_votes(const uint8_t*, Size, const uint8_t*, Size, int32_t*) const
        void draw(
            const int32_t*, float, const float*, float, float, uint32_t, float*, uint64_t*) const
        void derivatives(float*, float*, Size, double*) const
        uint32_t best_cut(const uint64_t*, Size, uint64_t, uint64_t, const CutRule*) const
        void rank(const int32_t*, Size, int32_t*) const

    cdef cppclass Primitives:
        TreePrimitives trees
        DistancePrimitives distances
        NeighbourPrimitives neighbours
        LinearPrimitives[float] linear32
        LinearPrimitives[double] linear64
        void keep_largest(const double*, Size, int64_t, double*, int64_t*, Size, Size) const


cdef Primitives* active() noexcept nogil


cdef extern from * nogil:
    """
    template <class T> static auto *linear_of(rarefit::Primitives *table, const T *) {
        if constexpr (sizeof(T) == 4) return &table->linear32;
        else return &table->linear64;
    }
    template <class T> static auto centring(const T *centres, Py_ssize_t stride) {
        return stride ? rarefit::Centring<T>{centres, centres + stride, centres + 2 * stride}
                      : rarefit::Centring<T>{centres, nullptr, nullptr};
    }
    """
    # The linear primitives for the type that the pointer has.
    LinearPrimitives[T]* linear_of[T](Primitives*, const T*)
    # The fences follow the centres at that stride; with 0 there are none.
    Centring[T] centring[T](const T*, Size)
