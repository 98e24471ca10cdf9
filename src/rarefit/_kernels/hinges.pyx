"""A continuous piecewise-linear function, as calibration applies it to every predicted row."""

from rarefit._kernels.isa cimport Size

import numpy as np

cdef enum:
    RUN = 512  # values that stay in L1 while each piece visits them


def piecewise_linear(
    const double[:, ::1] values not None, double level, const double[::1] knots not None,
    const double[::1] slopes not None,
):
    """The function that is `level` at 0, with these slopes before each knot and after the last.

    It is a sum of terms that each rise, so rounding never puts two values out of order.
    """
    cdef Size n = values.shape[0] * values.shape[1], n_knots = knots.shape[0], first = 0, i, piece
    if slopes.shape[0] != n_knots + 1:
        raise ValueError("There must be one more slope than knots.")
    result = np.empty((values.shape[0], values.shape[1]))
    cdef double[:, ::1] out = result
    cdef const double* x = &values[0, 0]
    cdef double* y = &out[0, 0]
    cdef double low, high, slope, origin, infinity = float("inf")
    with nogil:
        while first < n:
            for i in range(first, min(first + RUN, n)):
                y[i] = level
            for piece in range(n_knots + 1):
                low = knots[piece - 1] if piece else -infinity
                high = knots[piece] if piece < n_knots else infinity
                slope, origin = slopes[piece], min(max(0.0, low), high)
                for i in range(first, min(first + RUN, n)):
                    y[i] += slope * (min(max(x[i], low), high) - origin)
            first += RUN
    return result
