from libc.stdint cimport int32_t

from rarefit._kernels.isa cimport Size
from rarefit._kernels.points cimport Points, Squares


cdef class Reducer:
    cdef Points points

    cdef void take(self, Squares* squares) noexcept nogil


cdef class Nearest(Reducer):
    cdef Size[:, :, ::1] numbers
    cdef float[:, :, ::1] keys

    cdef void offer(self, const Squares* squares, Size j, float key) noexcept nogil
    cdef result(self)


cdef sweep(const float[:, ::1] queries, const int32_t[::1] units, Reducer reducer)
