cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size

cdef enum:
    MOST_FEATURES = 256  # of a tree, so that a place in its histogram has 16 bits
    PADDING = 16  # values past a buffer's end that a vector may touch


@cython.final
cdef class Drawn:
    cdef vector[Size] features
    cdef vector[Size] starts  # of each feature's bins in a histogram, and then its size
    cdef vector[uint16_t] places  # [row, feature]: in a histogram
    cdef vector[float] residuals, hessians
    cdef vector[uint64_t] sums  # of each row alone
    cdef readonly Size n_rows
    cdef readonly float residual_unit, hessian_unit, dispersion

    cdef int reserve(self, Size n_rows, Size n_features) except -1
    cdef void clear(self) noexcept nogil
    cdef void add_feature(self, Size feature, Size n_bins) noexcept nogil
    cdef void draw(
        self, const uint8_t* panel, const int32_t* scores, const float* weights, float rate,
        uint32_t key, Size ahead) noexcept nogil
    cdef inline void gather(
        self, const uint8_t* panel, const uint8_t* rows, Size n, Size first, Size count,
        uint16_t* places) noexcept nogil
    cdef void quantise(self) noexcept nogil


cdef inline int32_t residual_of(uint64_t total) noexcept nogil:
    return <int32_t>(total >> 32)


cdef inline int32_t hessian_of(uint64_t total) noexcept nogil:
    return <int32_t>total
