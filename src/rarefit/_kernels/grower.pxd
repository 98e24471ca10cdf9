from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from rarefit._kernels.forest cimport MOST_LEAVES, Forest
from rarefit._kernels.isa cimport CutRule, Size
from rarefit._kernels.residuals cimport MOST_FEATURES, Drawn
from rarefit._kernels.splits cimport CategoryRule, Cut


cdef struct Leaf:
    Size start, stop  # among the grower's rows
    uint64_t total
    uint64_t* histogram
    float value, low, high  # the bounds keep the tree monotone
    Size order  # the columns on its path
    uint8_t is_used[MOST_FEATURES]
    Size feature  # of the best cut, among those drawn
    Cut cut


cdef class Grower:
    cdef const uint8_t[::1] is_nominal
    cdef const int8_t[::1] directions
    cdef const int32_t[::1] columns
    cdef Size most_leaves, max_order, n_free
    cdef float l2, inheritance, least_hessian, random_cuts, smoothing, charge
    cdef uint64_t state
    cdef Drawn drawn
    cdef Leaf leaves[MOST_LEAVES]
    cdef vector[uint32_t] rows, spare_rows
    cdef vector[uint64_t] histograms

    cdef void grow(self, Drawn drawn, Forest forest, float step) noexcept nogil
    cdef CutRule cut_rule(self, const Leaf* leaf) noexcept nogil
    cdef CategoryRule category_rule(self) noexcept nogil
    cdef float value(self, const Leaf* parent, uint64_t total) noexcept nogil
    cdef void search(self, Leaf* leaf) noexcept nogil
    cdef void split(self, Leaf* leaf, Leaf* fresh, uint8_t* moves) noexcept nogil
    cdef void partition(self, Leaf* leaf, Leaf* fresh, const uint8_t* moves) noexcept nogil
