from libc.stdint cimport int32_t

from rarefit._kernels.isa cimport Size

cdef enum:
    STRIP = 8  # queries whose distances are in a buffer together


cdef class Points:
    cdef readonly Size n_points, n_dimensions, n_classes
    cdef Size n_places
    cdef Size[::1] class_starts  # the first place of each class, and last n_places
    cdef Size[::1] numbers  # each place's row in the coordinates that were given
    cdef float[::1] panels, bias, masses, log_masses
    cdef float[::1] heaviest  # the largest log mass in each class
    cdef int32_t[::1] units

    cdef const int32_t* check(
        self, const float[:, ::1] queries, const int32_t[::1] units) except? NULL
    cdef void measure(
        self, const float* queries, const int32_t* units, Size m, Size first, Size n, float* out,
    ) noexcept nogil


cdef class Reducer:
    cdef void take(
        self, Size query, Size label, const float* squares, Size first, Size n) noexcept nogil


cdef sweep(Points points, const float[:, ::1] queries, const int32_t[::1] units, Reducer reducer)
cdef float[::1] aligned_zeros(Size count)
