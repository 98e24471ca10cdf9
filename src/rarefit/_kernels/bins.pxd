from libc.stdint cimport uint8_t

from rarefit._kernels.isa cimport Size
from rarefit._kernels.view cimport BlockView

cdef enum:
    N_BINS = 256
    GAP_BIN = 0
    CACHE_LINE = 64  # bytes; panels start on one, or half of their vectors would span two


cdef class Binner:
    cdef const double[:, ::1] cuts
    cdef const uint8_t[::1] gap_bins, first_steps
    cdef const uint8_t[:, ::1] level_bins
    cdef const Size[:, ::1] sources
    cdef readonly Size n_features

    cdef int check(self, BlockView view, Size start, Size stop) except -1
    cdef Size fill(self, BlockView view, Size start, Size n, uint8_t* panel) noexcept nogil
    cdef Size fill_sparse(self, BlockView view, Size start, Size n, uint8_t* panel) noexcept nogil
