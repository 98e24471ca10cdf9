from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size, real

# The slots of a coefficient vector: the intercept, a zero for unseen categories (feature -1),
# and then the features.
cdef enum:
    INTERCEPT = 0
    NEUTRAL = 1
    FIRST = 2


cdef enum:
    BELOW = 0
    ABOVE = 1
    GAP = 2


cdef struct Column:
    const char* data
    Size stride  # in bytes
    char kind  # NumPy's "f", "i" or "u"
    int size  # of an element
    const int32_t* features  # for categories: each code's feature, or NULL
    Size n_features
    int side  # for an indicator: what it marks
    double fence


cdef struct Sparse:
    const void* data
    const void* indices
    const void* pointers
    bint wide  # 64-bit indices


cdef class BlockView:
    cdef readonly Size n_rows, width
    cdef readonly Size n_numbers, n_dense  # dense columns are the numbers, then indicators
    cdef readonly bint single
    cdef vector[Column] dense, nominal
    cdef const char* matrix  # the numbers, where they can be read in place row by row
    cdef Size row_stride  # in elements
    cdef const double[:, ::1] fences
    cdef bint is_fenced, is_sparse
    cdef Sparse sparse
    cdef list owners

    cdef Column describe(self, array) except *
    cdef Size entry(self, Size row) noexcept nogil
    cdef Size entry_column(self, Size entry) noexcept nogil
    cdef double entry_value(self, Size entry) noexcept nogil
    cdef double fenced(self, Size number, double value) noexcept nogil
    cdef Size read_feature(
        self, Size feature, Size start, Size n, double fill, double* out) noexcept nogil
    cdef int check_range(self, Size start, Size stop) except -1
    cdef int check_entries(self, Size start, Size stop) except -1 nogil


cdef const double* weights_of(Size n_rows, const double[::1] weights) except? NULL
cdef const real* read_numbers(
    const Column* column, Size start, Size n, real* buffer) noexcept nogil
cdef void read_slots(
    const Column* column, Size start, Size n, Size width, int32_t* slots) noexcept nogil
