from libc.stdint cimport int32_t

from rarefit._kernels.isa cimport RoundedPoints, Size

cdef enum:
    STRIP = 12  # queries whose distances are in a buffer together


# The squared distances from one query to a tile: `n` places of one class, from `first` on.
cdef struct Squares:
    Size query, label, first, n
    float* values
    float least
    const float* coordinates  # the query's
    float norm  # its distance from the points' centre
    int32_t* found  # two buffers of n, for the reducer
    float* spare


cdef class Points:
    cdef readonly Size n_points, n_dimensions, n_classes
    cdef readonly bint is_rounded
    cdef Size n_places
    cdef Size width  # of a point in the panels: its floats, or its pairs of steps
    cdef Size[::1] class_starts  # the first place of each class, and last n_places
    cdef Size[::1] numbers  # each place's row in the coordinates that were given
    cdef float[::1] panels, bias, masses, log_masses
    cdef int32_t[::1] units
    cdef float least_bias
    cdef float mass_range  # log2 of the sum of the masses over the lightest
    cdef float radius  # the points' root mean square distance from their centre
    cdef const float[:, ::1] coordinates
    cdef float[::1] centre, steps, norms

    cdef locate(self, const float[:, ::1] coordinates)
    cdef lay_out(self, const int32_t[:, ::1] cells, const Size[::1] places)
    cdef round(self, const Size[::1] places)
    cdef const int32_t* check(
        self, const float[:, ::1] queries, const int32_t[::1] units) except? NULL
    cdef void measure(
        self, const float* queries, const RoundedPoints* rounded, const int32_t* units, Size m,
        Size first, Size n, float* out, float* least) noexcept nogil
    cdef float margin(self, const Squares* squares, float square) noexcept nogil
    cdef float exact(self, const Squares* squares, Size j) noexcept nogil
    cdef void refine(self, Squares* squares, float low, float high) noexcept nogil


cdef float[::1] aligned_zeros(Size count)
