from libc.stdint cimport int16_t, int32_t, uint8_t
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size, Split

cdef enum:
    MOST_LEAVES = 128  # so that a leaf's number is a positive signed byte
    VOTES_PER_UNIT = 4096  # of log-odds
    BANKS = 8  # of sums, so that neighbouring rows in one leaf need not wait for each other


cdef void tally_panel(const uint8_t* leaves, const float* weights, double* sums) noexcept nogil


cdef class Forest:
    cdef vector[Split] splits
    cdef vector[uint8_t] sets, tables, vote_bytes
    cdef vector[int16_t] votes
    cdef vector[Size] first_splits, first_bytes  # of each tree, and of the next to come
    cdef readonly Size n_trees, n_features

    cdef void add_split(self, Size feature, Size parent, const uint8_t* members) noexcept nogil
    cdef void end_tree(self, const int16_t* votes) noexcept nogil
    cdef Size route(self, Size tree, const uint8_t* panel, Size n, uint8_t* leaves) noexcept nogil
    cdef void add_votes(
        self, Size tree, const uint8_t* panel, Size n, uint8_t* leaves, int32_t* out
    ) noexcept nogil
    cdef int check(self, const uint8_t[:, :, ::1] bins) except -1
