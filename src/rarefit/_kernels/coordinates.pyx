"""A table's numbers and indicators as the coordinates of points, in one pass."""

from rarefit._kernels.isa cimport Size, active, real
from rarefit._kernels.view cimport BlockView

cdef enum:
    TILE = 128  # rows, which stay in cache while they are written column by column

cdef double FARTHEST = 1e12  # keeps a squared distance within float32


def scale(
    BlockView view not None, Size start, Size stop, const double[::1] fills not None,
    const double[::1] centres not None, const double[::1] scales not None, const double[::1] gains,
    real[:, ::1] out not None,
):
    """Fill [row, feature] as `rarefit.hypergraph.scaling.Scaling` describes.

    Returns a row that is not finite once its gaps are filled, or else -1.
    """
    view.check_range(start, stop)
    if view.is_sparse or not (
        fills.shape[0] == centres.shape[0] == scales.shape[0] == view.n_numbers
        and (gains is None or gains.shape[0] == view.n_numbers)
        and (out.shape[0], out.shape[1]) == (stop - start, view.n_dense)
    ):
        raise ValueError("The scales do not match the table.")
    cdef double fill
    cdef double values[TILE]
    cdef float bent[TILE]
    cdef Size i, j, n, first = start, bad = -1, width = view.n_dense
    cdef bint is_number, has_gains = gains is not None
    cdef real* column
    with nogil:
        while first < stop and bad < 0:
            n = min(stop - first, <Size>TILE)
            for j in range(width):
                is_number, column = j < view.n_numbers, &out[first - start, j]
                fill = fills[j] if is_number else 0
                bad = max(bad, view.read_feature(j, first, n, fill, values))
                for i in range(n if is_number else 0):
                    values[i] = min(max((values[i] - centres[j]) * scales[j], -FARTHEST), FARTHEST)
                if is_number and has_gains:
                    active().distances.arcsinh(values, n, gains[j], bent)
                    for i in range(n):
                        column[i * width] = bent[i]
                else:
                    for i in range(n):
                        column[i * width] = <real>values[i]
            first += n
    return bad
