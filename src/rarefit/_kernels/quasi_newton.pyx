"""The solver's linear algebra.

BLAS is not used: its threads spin beside ours, and its results change with their number.
"""

from libc.math cimport sqrt

from rarefit._kernels.isa cimport Size, active, centring

import numpy as np

cdef enum:
    MEMORY = 10


cdef inline double inner(const double* a, const double* b, Size n) noexcept nogil:
    cdef double total = 0, zero = 0
    active().linear64.gather_columns(&a, n, 1, centring(&zero, 0), b, 0, 1, &total, 0, 0)
    return total


cdef inline void add_multiple(double factor, const double* a, double* to, Size n) noexcept nogil:
    cdef Size i
    for i in range(n):
        to[i] += factor * a[i]


def dot(const double[::1] a not None, const double[::1] b not None):
    """The inner product of two vectors."""
    if a.shape[0] != b.shape[0]:
        raise ValueError("The vectors differ in length.")
    return inner(&a[0], &b[0], a.shape[0])


def cholesky(double[:, ::1] matrix not None, double floor):
    """Factor a symmetric matrix's lower triangle in place, raising pivots to at least `floor`."""
    cdef Size i, j, n = matrix.shape[0]
    cdef double rest, floor_here
    if matrix.shape[1] != n or not floor > 0:
        raise ValueError("Cholesky needs a square matrix and a positive floor.")
    with nogil:
        for i in range(n):
            for j in range(i):
                matrix[i, j] -= inner(&matrix[i, 0], &matrix[j, 0], j)
                matrix[i, j] /= matrix[j, j]
            rest = matrix[i, i] - inner(&matrix[i, 0], &matrix[i, 0], i)
            # The panels behind the matrix hold about six digits.
            floor_here = max(floor, 1e-5 * matrix[i, i])
            matrix[i, i] = sqrt(rest if rest >= floor_here else max(floor_here, -rest))


cdef class InverseHessian:
    """L-BFGS's estimate of an inverse Hessian, on top of a preconditioner.

    A vector is one or more blocks (one a class) of len(diagonal) values. In each block, the
    preconditioner is the Cholesky `factor` for the leading values and `diagonal` for the rest.
    """

    cdef const double[:, ::1] factor
    cdef const double[::1] diagonal
    cdef list steps, changes, curvatures
    cdef double gain

    def __init__(self, const double[:, ::1] factor not None, const double[::1] diagonal not None):
        if not factor.shape[0] == factor.shape[1] <= diagonal.shape[0] > 0:
            raise ValueError("The factor does not match the diagonal.")
        self.factor, self.diagonal = factor, diagonal
        self.steps, self.changes, self.curvatures, self.gain = [], [], [], 1

    def learn(self, step, change):
        """Take in that the gradient changed by `change` over `step`."""
        cdef double curvature = dot(step, change)
        if not curvature > 0:
            return
        self.check(step)
        cdef double[::1] solved = change.copy()
        self.precondition(solved)
        self.gain = curvature / dot(solved, change)
        for history, item in ((self.steps, step), (self.changes, change),
                              (self.curvatures, curvature)):
            history.append(item)
            del history[:-MEMORY]

    def times(self, gradient):
        """The estimate times `gradient`, by the two-loop recursion."""
        self.check(gradient)
        result = np.array(gradient)
        cdef double[::1] vector = result
        cdef const double* step[MEMORY]
        cdef const double* change[MEMORY]
        cdef double[MEMORY] curvature, amount
        cdef const double[::1] view
        cdef Size i, n = vector.shape[0], count = len(self.steps)
        for i in range(count):
            view = self.steps[i]
            step[i] = &view[0]
            view = self.changes[i]
            change[i] = &view[0]
            curvature[i] = self.curvatures[i]
        with nogil:
            for i in range(count - 1, -1, -1):
                amount[i] = inner(step[i], &vector[0], n) / curvature[i]
                add_multiple(-amount[i], change[i], &vector[0], n)
            self.precondition(vector)
            for i in range(n):
                vector[i] *= self.gain
            for i in range(count):
                amount[i] -= inner(change[i], &vector[0], n) / curvature[i]
                add_multiple(amount[i], step[i], &vector[0], n)
        return result

    cdef check(self, vector):
        if len(vector) % self.diagonal.shape[0] or (
            self.steps and len(vector) != len(self.steps[0])
        ):
            raise ValueError("The vector does not match the estimate.")

    cdef void precondition(self, double[::1] vector) noexcept nogil:
        cdef Size block, i, head = self.factor.shape[0], width = self.diagonal.shape[0]
        cdef double* v
        for block in range(vector.shape[0] // width):
            v = &vector[block * width]
            for i in range(head):
                v[i] = (v[i] - inner(&self.factor[i, 0], v, i)) / self.factor[i, i]
            for i in range(head - 1, -1, -1):
                v[i] /= self.factor[i, i]
                add_multiple(-v[i], &self.factor[i, 0], v, i)
            for i in range(head, width):
                v[i] /= self.diagonal[i]
