from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size, real
from rarefit._kernels.view cimport BlockView


cdef class Tile:
    cdef BlockView view
    cdef Size start, n, stop  # the rows now loaded, and where the sweep ends
    cdef Size capacity  # rows a tile, and the stride of the per-row buffers
    cdef Size stride  # of the per-column buffers
    cdef Size fence_stride  # from the centres to each side's fences; 0 if there are none
    cdef Size in_place  # how many leading dense columns are read as rows of the matrix
    cdef Size n_scores, n_channels, unflushed
    cdef const double* coefficients
    cdef double* totals
    cdef vector[const void*] columns
    cdef const void* entries  # the values of a sparse tile, from `first_entry` on
    cdef Size first_entry
    cdef vector[double] fenced_entries
    cdef object memory
    # Buffers of the table's floating type.
    cdef char* centres
    cdef char* dense_coefficients
    cdef char* partial_sums
    cdef char* staged
    cdef char* ones
    cdef char* scores
    cdef char* residuals
    cdef int32_t* slots


cdef Tile open_tile(
    BlockView view, Size start, Size stop, const double[::1] centres,
    const double[:, ::1] coefficients, double[:, ::1] totals)
cdef int advance(Tile tile, real* kind) except -1 nogil
cdef void score(Tile tile, real* scores) noexcept nogil
cdef void gather(Tile tile, const real* residuals) noexcept nogil
