"""How far each column's ordinary values reach, from a sorted sample of it."""

from libc.math cimport NAN, fabs
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport Size

import numpy as np


cdef struct Run:  # sorted values, without the gaps
    const double* values
    Size n


cdef inline Size count_below(Run run, double limit, bint inclusive) noexcept nogil:
    """By bisection. A gap is below nothing, so this also finds where the gaps start."""
    cdef Size low = 0, high = run.n, middle
    while low < high:
        middle = (low + high) // 2
        if run.values[middle] < limit or (inclusive and run.values[middle] == limit):
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Run between(Run run, double low, double high) noexcept nogil:
    cdef Size first = count_below(run, low, False)
    return Run(run.values + first, count_below(run, high, True) - first)


def reaches(
    const double[:, ::1] pooled not None, const double[:, ::1] by_class not None,
    const Size[::1] class_starts not None, double far, Size most_codes,
):
    """Each column's median, its upper quartiles of distance below and above, and its non-normality.

    `pooled` is [column, row], each column sorted with its gaps last. `by_class` has the same values
    sorted within each class. A quartile is the largest of any class's; the median and Jarque and
    Bera's statistic are the first class's. Sentinel codes are left out: at most `most_codes`
    distinct values that lie `far` median deviations from the other distinct values.
    """
    cdef Size j, k, n_classes = class_starts.shape[0] - 1
    if (
        n_classes < 1 or pooled.shape[0] != by_class.shape[0] or class_starts[0] != 0
        or not pooled.shape[1] == by_class.shape[1] == class_starts[n_classes] > 0
        or (np.diff(class_starts) < 0).any()
    ):
        raise ValueError("The classes do not match the sorted values.")
    result = np.zeros((4, pooled.shape[0]))
    cdef double[:, ::1] out = result
    cdef vector[double] distinct = vector[double](pooled.shape[1])
    cdef vector[Run] runs = vector[Run](n_classes)
    cdef double low, high, infinity = float("inf")
    with nogil:
        for j in range(pooled.shape[0]):
            for k in range(n_classes):
                runs[k] = between(
                    Run(&by_class[j, 0] + class_starts[k], class_starts[k + 1] - class_starts[k]),
                    -infinity, infinity)
            low, high = -infinity, infinity
            find_codes(&pooled[j, 0], pooled.shape[1], far, most_codes, &distinct[0], &low, &high)
            if not marks_one_class(runs, low, high):
                for k in range(n_classes):
                    runs[k] = between(runs[k], low, high)
            measure(runs, &out[0, j], &out[1, j], &out[2, j])
            out[3, j] = jarque_bera(runs[0])
    return result


cdef void find_codes(
    const double* values, Size n, double far, Size most_codes, double* distinct, double* low,
    double* high,
) noexcept nogil:
    """Narrow `low` and `high` to leave the codes out, if there are any."""
    cdef Size i, count = 1
    distinct[0] = values[0]
    for i in range(1, n):
        distinct[count] = values[i]
        count += values[i] > values[i - 1]
    if count < 3:
        return
    # Widen a window from the middle value until it holds over half of them.
    cdef Size middle = count // 2, left = middle, right = middle
    cdef double centre = distinct[middle], reach
    while right - left < count // 2:
        if not left or (
            right + 1 < count and distinct[right + 1] - centre <= centre - distinct[left - 1]
        ):
            right += 1
        else:
            left -= 1
    reach = far * max(centre - distinct[left], distinct[right] - centre)
    if count - between(Run(distinct, count), centre - reach, centre + reach).n <= most_codes:
        low[0], high[0] = centre - reach, centre + reach


cdef bint marks_one_class(vector[Run]& runs, double low, double high) noexcept nogil:
    """Whether the values outside are most of one class, and of no other: signal, not codes."""
    cdef Size k, outside, n_touched = 0, n_marked = 0
    for k in range(<Size>runs.size()):
        outside = runs[k].n - between(runs[k], low, high).n
        n_touched += outside > 0
        n_marked += 2 * outside > runs[k].n
    return n_touched == n_marked == 1


cdef void measure(vector[Run]& runs, double* median, double* below, double* above) noexcept nogil:
    cdef Size k, count
    cdef Run run
    median[0] = NAN
    for k in range(<Size>runs.size()):
        run = runs[k]
        if run.n and median[0] != median[0]:
            median[0] = run.values[run.n // 2]
        count = count_below(run, median[0], False)
        if count:
            below[0] = max(below[0], fabs(run.values[(count + 2) // 4] - median[0]))
        count = run.n - count_below(run, median[0], True)
        if count:
            above[0] = max(above[0], run.values[run.n - 1 - (count + 2) // 4] - median[0])


cdef double jarque_bera(Run run) noexcept nogil:
    """From the skewness and kurtosis; about 2 for a normal sample."""
    cdef Size i
    cdef double z, mean = 0, second = 0, third = 0, fourth = 0
    if not run.n or run.values[0] == run.values[run.n - 1]:
        return 0
    cdef double scale = 1 / (run.values[run.n - 1] - run.values[0])
    for i in range(run.n):
        mean += run.values[i] - run.values[0]
    mean = run.values[0] + mean / run.n
    for i in range(run.n):
        z = (run.values[i] - mean) * scale
        second += z * z
        third += z * z * z
        fourth += z * z * z * z
    second, third, fourth = second / run.n, third / run.n, fourth / run.n
    return run.n / 6.0 * (third * third / second**3 + (fourth / second**2 - 3) ** 2 / 4)
