from libc.stdint cimport uint8_t, uint64_t

from rarefit._kernels.isa cimport CutRule, Size


cdef struct Cut:
    float gain  # 0 if there is none
    Size last  # of the left side: a bin, or a rank among the categories
    bint gap_is_right


cdef struct CategoryRule:
    float smoothing  # added to a category's Hessian, for its place in the order
    float charge  # on the gain, for each category beyond the free ones
    Size n_free


cdef Cut cut_numbers(
    const uint64_t* sums, Size n_bins, const CutRule* rule, double fraction) noexcept nogil
cdef Cut cut_categories(
    const uint64_t* sums, Size n_bins, const CutRule* rule, CategoryRule by) noexcept nogil
cdef uint64_t number_side(
    const uint64_t* sums, Size n_bins, Cut cut, double fraction, uint8_t* moves) noexcept nogil
cdef uint64_t category_side(
    const uint64_t* sums, Size n_bins, Cut cut, const CutRule* rule, CategoryRule by,
    uint8_t* moves) noexcept nogil
