"""A byte for each cell of a table: a number's place among its cuts, or a category's group."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t
from libc.string cimport memset
from libcpp.vector cimport vector

from rarefit._kernels.isa cimport BIN_PANEL
from rarefit._kernels.view cimport FIRST, read_numbers, read_slots

import numpy as np

cdef enum:
    AT_ONCE = 8  # binary searches in step, since each is a chain of dependent loads

PANEL_ROWS, MOST_BINS = BIN_PANEL, N_BINS


cdef inline Size search(const double* cuts, Size first_step, double value) noexcept nogil:
    cdef Size place = 0, step = first_step
    while step:
        place += step * (value > cuts[place + step])
        step >>= 1
    return place


cdef inline void search_several(
    const double* cuts, Size first_step, const double* values, uint8_t* bins
) noexcept nogil:
    cdef const double* places[AT_ONCE]
    cdef const double* further
    cdef Size i, step = first_step
    for i in range(AT_ONCE):
        places[i] = cuts
    while step:
        for i in range(AT_ONCE):
            further = places[i] + step
            places[i] = further if values[i] > further[0] else places[i]
        step >>= 1
    for i in range(AT_ONCE):
        bins[i] = places[i] - cuts


cdef class Binner:
    """The binned features are the numbers, and then one for each of `sources`.

    A number's bin is the last whose entry in `cuts` lies below it. Those start with two of minus
    infinity, so that bin 0 is left to gaps, and end in infinity. A gap goes to its `gap_bins`.
    A source is a category column, and a row of `level_bins`, which has a bin for each slot.
    """

    def __init__(self, cuts, gap_bins, sources, level_bins):
        self.cuts, self.gap_bins = cuts, gap_bins
        self.sources, self.level_bins = sources, level_bins
        if not (
            cuts.shape == (len(gap_bins), N_BINS)
            and sources.shape[1] == 2
            and (sources >= 0).all()
            and (sources[:, 1] < len(level_bins)).all()
        ):
            raise ValueError("The cuts, gaps and levels do not match.")
        last_bins = (cuts[:, 1:] < np.inf).sum(1).clip(1)
        self.first_steps = (1 << (np.frexp(last_bins)[1] - 1)).astype(np.uint8)
        self.n_features = len(cuts) + len(sources)

    def zeros(self, Size n_rows):
        """Panels for that many rows."""
        size = (n_rows + BIN_PANEL - 1) // BIN_PANEL * self.n_features * BIN_PANEL
        room = np.zeros(size + CACHE_LINE, np.uint8)
        first = -room.ctypes.data % CACHE_LINE
        return room[first:first + size].reshape(-1, self.n_features, BIN_PANEL)

    def bin(self, BlockView view not None, Size start, Size stop, uint8_t[:, :, ::1] out not None):
        """Fill `out`, [panel, feature, row]. Returns a row that is not finite, or else -1."""
        self.check(view, start, stop)
        if (out.shape[1], out.shape[2]) != (self.n_features, BIN_PANEL) or (
            out.shape[0] * BIN_PANEL < stop - start
        ):
            raise ValueError("The bins do not fit.")
        cdef Size first = start, bad = -1
        with nogil:
            while first < stop and bad < 0:
                bad = self.fill(
                    view, first, min(stop - first, <Size>BIN_PANEL),
                    &out[(first - start) // BIN_PANEL, 0, 0])
                first += BIN_PANEL
        return bad

    cdef int check(self, BlockView view, Size start, Size stop) except -1:
        view.check_range(start, stop)
        cdef Size j, n_numbers = view.width - FIRST if view.is_sparse else view.n_numbers
        cdef bint fits = n_numbers == self.cuts.shape[0]
        for j in range(self.sources.shape[0]):
            fits &= self.sources[j, 0] < <Size>view.nominal.size()
            fits &= self.level_bins.shape[1] == view.width
        if not fits:
            raise ValueError("The table does not match the bins.")
        return view.check_entries(start, stop) if view.is_sparse else 0

    cdef Size fill(self, BlockView view, Size start, Size n, uint8_t* panel) noexcept nogil:
        """As `bin`, for the n rows of one panel."""
        if view.is_sparse:
            return self.fill_sparse(view, start, n, panel)
        cdef double buffer[BIN_PANEL]
        cdef int32_t slots[BIN_PANEL]
        cdef const double* values
        cdef const uint8_t* lookup
        cdef Size i, j, whole = n - n % AT_ONCE
        cdef double has_odd  # gaps or infinity; a float, so that the loop is vectorised
        for j in range(view.n_numbers):
            values = read_numbers(&view.dense[j], start, n, &buffer[0])
            for i in range(n // AT_ONCE):
                search_several(
                    &self.cuts[j, 0], self.first_steps[j], values + i * AT_ONCE,
                    panel + i * AT_ONCE)
            for i in range(whole, n):
                panel[i] = search(&self.cuts[j, 0], self.first_steps[j], values[i])
            has_odd = 0
            for i in range(n):
                has_odd = has_odd if fabs(values[i]) < INFINITY else 1
            for i in range(n if has_odd else 0):
                if fabs(values[i]) == INFINITY:
                    return start + i
                panel[i] = panel[i] if values[i] == values[i] else self.gap_bins[j]
            panel += BIN_PANEL
        for j in range(self.sources.shape[0]):
            read_slots(&view.nominal[self.sources[j, 0]], start, n, view.width, slots)
            lookup = &self.level_bins[self.sources[j, 1], 0]
            for i in range(n):
                panel[i] = lookup[slots[i]]
            panel += BIN_PANEL
        return -1

    cdef Size fill_sparse(self, BlockView view, Size start, Size n, uint8_t* panel) noexcept nogil:
        cdef vector[double] cells  # of one row, since a cell may be stored as several entries
        cdef Size i, j, entry, first, last
        cells.resize(self.cuts.shape[0])
        for j in range(self.cuts.shape[0]):
            memset(panel + j * BIN_PANEL, search(&self.cuts[j, 0], self.first_steps[j], 0), n)
        for i in range(n):
            first, last = view.entry(start + i), view.entry(start + i + 1)
            for entry in range(first, last):
                cells[view.entry_column(entry)] = 0
            for entry in range(first, last):
                j = view.entry_column(entry)
                cells[j] += view.entry_value(entry)
                if not fabs(cells[j]) < INFINITY:
                    return start + i
                panel[j * BIN_PANEL + i] = search(&self.cuts[j, 0], self.first_steps[j], cells[j])
        return -1
