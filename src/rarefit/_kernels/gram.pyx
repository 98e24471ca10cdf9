"""The weighted Gram matrix of a table's leading columns, which preconditions the solver."""

from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size, active, centring, linear_of, real
from rarefit._kernels.view cimport FIRST, BlockView
from rarefit._kernels.tiles cimport Tile, advance, open_tile

import numpy as np

cdef enum:
    STACK = 64  # rows whose products are summed in registers


def gram(
    BlockView view not None, Size start, Size stop, const double[::1] centres not None,
    const double[::1] scales not None, const double[::1] weights not None,
):
    """The lower triangle of Xᵀ·diag(weights)·X over the first len(scales) slots.

    X is centred and scaled, and has the intercept's column. Dense columns multiply in float32
    stacks; categories and sparse entries are added pair by pair.
    """
    cdef Size head = scales.shape[0], n_dense = FIRST + view.n_dense
    if not n_dense <= head <= view.width or weights.shape[0] != view.n_rows:
        raise ValueError("The scales or row weights do not match the table.")
    cdef Tile tile = open_tile(view, start, stop, centres, None, None)
    cdef Size stride = (n_dense + 15) & ~15
    result = np.zeros((head, head))
    dense_part = np.zeros((n_dense + 2, stride), np.float32)
    cdef double[:, ::1] out = result
    cdef float[:, ::1] products = dense_part
    cdef float[:, ::1] stack = np.zeros((STACK + 1, stride), np.float32)
    with nogil:
        if view.single:
            sweep(tile, <float*>tile.centres, scales, &weights[0], stack, products, out)
        else:
            sweep(tile, <double*>tile.centres, scales, &weights[0], stack, products, out)
    result[:n_dense, :n_dense] = dense_part[:n_dense, :n_dense]
    return result


cdef int sweep(
    Tile tile, real* centres, const double[::1] scales, const double* weights,
    float[:, ::1] stack, float[:, ::1] products, double[:, ::1] out,
) except -1 nogil:
    cdef Size i, filled = 0, n_dense = FIRST + tile.view.n_dense
    cdef float[STACK] stack_weights
    cdef vector[Size] slots
    cdef vector[double] values
    while advance(tile, centres):
        for i in range(tile.n):
            stack_weights[filled] = weights[tile.start + i]
            if stack_weights[filled] == 0:
                continue
            read_dense(tile, i, centres, &scales[0], &stack[filled, 0])
            if out.shape[0] > n_dense:
                read_entries(tile, i, scales, slots, values)
                add_entries(slots, values, stack_weights[filled], &stack[filled, 0], n_dense, out)
            filled += 1
            if filled == STACK:
                add_stack(stack, stack_weights, filled, n_dense, products)
                filled = 0
    add_stack(stack, stack_weights, filled, n_dense, products)
    return 0


cdef inline void read_dense(
    Tile tile, Size i, const real* centres, const double* scales, float* out
) noexcept nogil:
    cdef const real* row = <const real*>tile.view.matrix + (tile.start + i) * tile.view.row_stride
    cdef Size j
    cdef real value
    out[0] = 1
    for j in range(tile.in_place):
        value = tile.view.fenced(j, row[j]) if tile.fence_stride else row[j]
        out[FIRST + j] = (value - centres[j]) * scales[FIRST + j] if value == value else 0
    for j in range(tile.in_place, tile.view.n_dense):
        value = (<const real*>tile.columns[j])[i]
        if j < tile.view.n_numbers:
            value = tile.view.fenced(j, value)
        out[FIRST + j] = (value - centres[j]) * scales[FIRST + j] if value == value else 0


cdef inline void read_entries(
    Tile tile, Size i, const double[::1] scales, vector[Size]& slots, vector[double]& values
) noexcept nogil:
    cdef Size j, slot
    slots.clear()
    values.clear()
    for j in range(<Size>tile.view.nominal.size()):
        slot = tile.slots[j * tile.capacity + i]
        if FIRST <= slot < scales.shape[0]:
            slots.push_back(slot)
            values.push_back(scales[slot])
    if tile.view.is_sparse:
        for j in range(tile.view.entry(tile.start + i), tile.view.entry(tile.start + i + 1)):
            slot = FIRST + tile.view.entry_column(j)
            if slot < scales.shape[0]:
                slots.push_back(slot)
                values.push_back(
                    tile.view.fenced(slot - FIRST, tile.view.entry_value(j)) * scales[slot])


cdef inline void add_entries(
    vector[Size]& slots, vector[double]& values, double weight, const float* dense, Size n_dense,
    double[:, ::1] out,
) noexcept nogil:
    cdef Size a, b, j, one, other
    cdef double factor
    cdef double* line
    for a in range(<Size>slots.size()):
        factor, line = weight * values[a], &out[slots[a], 0]
        for j in range(n_dense):
            line[j] += factor * dense[j]
        for b in range(a + 1):
            one, other = slots[a], slots[b]  # Cython's max would write through the references
            out[max(one, other), min(one, other)] += factor * values[b]


cdef void add_stack(
    float[:, ::1] stack, const float* weights, Size n, Size n_dense, float[:, ::1] products
) noexcept nogil:
    cdef float[3 * STACK] weighted
    cdef Size i, j, c, stride = stack.shape[1]
    cdef int count
    for j in range(0, n_dense, 3):
        count = min(3, n_dense - j)
        for i in range(n):
            for c in range(count):
                weighted[c * STACK + i] = weights[i] * stack[i, j + c]
        # The stack's spare last row is the zero centre.
        linear_of(active(), weights).gather_rows(
            &stack[0, 0], stride, n, j + count, centring(&stack[STACK, 0], 0), weighted, STACK,
            count, &products[j, 0], stride, 0)
