"""Grows one tree from the drawn rows, always splitting the leaf that gains most."""

from libc.math cimport lrintf
from libc.stdint cimport int16_t, uint16_t
from libc.string cimport memcpy, memset

from rarefit._kernels.bins cimport GAP_BIN, N_BINS
from rarefit._kernels.forest cimport VOTES_PER_UNIT
from rarefit._kernels.hashing cimport next_uniform
from rarefit._kernels.histograms cimport accumulate, subtract
from rarefit._kernels.isa cimport SET_BYTES
from rarefit._kernels.residuals cimport PADDING, hessian_of, residual_of
from rarefit._kernels.splits cimport category_side, cut_categories, cut_numbers, number_side

# In log-odds. Newton's step overshoots where a leaf's probabilities are far too low.
cdef float LARGEST_VOTE = 1


cdef inline void pack(const uint8_t* flags, uint8_t* bits) noexcept nogil:
    """A bit for each flag. The product gathers eight bytes' lowest bits in its highest byte."""
    cdef uint64_t eight
    cdef Size i
    for i in range(SET_BYTES):
        memcpy(&eight, flags + 8 * i, 8)
        bits[i] = eight * 0x0102040810204080ULL >> 56


cdef class Grower:
    """For each feature: whether it holds categories, its monotone direction, and its column.

    `rarefit.boosted.recipe.Recipe` describes the `recipe`.
    """

    def __init__(self, is_nominal, directions, columns, recipe, uint64_t seed):
        if not (
            len(is_nominal) == len(directions) == len(columns)
            and 1 <= recipe.most_leaves <= MOST_LEAVES
            and recipe.l2 > 0 and recipe.least_hessian > 0
        ):
            raise ValueError("The features or the recipe do not describe a tree.")
        self.is_nominal, self.directions, self.columns = is_nominal, directions, columns
        self.most_leaves, self.max_order = recipe.most_leaves, recipe.max_order
        self.l2, self.inheritance = recipe.l2, recipe.inheritance
        self.least_hessian, self.random_cuts = recipe.least_hessian, recipe.random_cuts
        self.smoothing, self.charge = recipe.category_smoothing, recipe.category_charge
        self.n_free, self.state = recipe.free_categories, seed

    def add_tree(self, Drawn drawn not None, Forest forest not None, float step):
        if not <Size>drawn.features.size() == forest.n_features == self.columns.shape[0] > 0:
            raise ValueError("The rows, the forest and the grower differ in their features.")
        self.drawn = drawn
        self.grow(drawn, forest, step)

    cdef void grow(self, Drawn drawn, Forest forest, float step) noexcept nogil:
        cdef Size i, best, n_leaves = 1, size = drawn.starts.back()
        cdef uint8_t moves[N_BINS]
        cdef uint8_t members[SET_BYTES]
        cdef int16_t votes[MOST_LEAVES]
        if <Size>self.rows.size() < drawn.n_rows:
            self.rows.resize(drawn.n_rows)
            self.spare_rows.resize(drawn.n_rows)
        if <Size>self.histograms.size() < self.most_leaves * size + PADDING:
            self.histograms.resize(self.most_leaves * size + PADDING)
        for i in range(drawn.n_rows):
            self.rows[i] = i

        cdef Leaf* leaf = &self.leaves[0]
        cdef Leaf* fresh
        memset(leaf, 0, sizeof(Leaf))
        leaf.stop, leaf.histogram = drawn.n_rows, self.histograms.data()
        leaf.low, leaf.high = -LARGEST_VOTE / step, LARGEST_VOTE / step
        accumulate(drawn, self.rows.data(), drawn.n_rows, leaf.histogram)
        leaf.total = leaf.histogram[size - 1]
        leaf.value = self.value(leaf, leaf.total)
        self.search(leaf)

        while n_leaves < self.most_leaves:
            best = 0
            for i in range(n_leaves):
                best = i if self.leaves[i].cut.gain > self.leaves[best].cut.gain else best
            leaf, fresh = &self.leaves[best], &self.leaves[n_leaves]
            if leaf.cut.gain <= 0:
                break
            self.split(leaf, fresh, moves)
            pack(moves, members)
            forest.add_split(drawn.features[leaf.feature], best, members)
            fresh.histogram = self.histograms.data() + n_leaves * size
            n_leaves += 1
            if n_leaves == self.most_leaves:
                break
            self.partition(leaf, fresh, moves)
            if fresh.stop - fresh.start > leaf.stop - leaf.start:
                leaf.histogram, fresh.histogram = fresh.histogram, leaf.histogram
                leaf, fresh = fresh, leaf
            accumulate(
                drawn, self.rows.data() + fresh.start, fresh.stop - fresh.start, fresh.histogram)
            self.search(fresh)
            subtract(leaf.histogram, fresh.histogram, size)
            self.search(leaf)

        for i in range(n_leaves):
            votes[i] = lrintf(self.leaves[i].value * step * VOTES_PER_UNIT)
        forest.end_tree(votes)

    cdef CutRule cut_rule(self, const Leaf* leaf) noexcept nogil:
        return CutRule(
            self.drawn.residual_unit, self.drawn.hessian_unit, self.inheritance * leaf.value,
            self.l2 * self.drawn.dispersion, self.least_hessian, 0)

    cdef CategoryRule category_rule(self) noexcept nogil:
        return CategoryRule(self.smoothing, self.charge * self.drawn.dispersion, self.n_free)

    cdef float value(self, const Leaf* parent, uint64_t total) noexcept nogil:
        """Newton's step for some of a leaf's rows, shrunk towards what they inherit from it."""
        cdef CutRule rule = self.cut_rule(parent)
        cdef float value = (residual_of(total) * rule.residual_unit + rule.l2 * rule.prior) / (
            hessian_of(total) * rule.hessian_unit + rule.l2)
        return min(max(value, parent.low), parent.high)

    cdef void search(self, Leaf* leaf) noexcept nogil:
        """Find a leaf's best cut."""
        cdef CutRule rule = self.cut_rule(leaf)
        cdef Size j, feature, n_bins
        cdef const uint64_t* sums
        cdef double fraction
        cdef Cut cut
        leaf.cut.gain = 0
        if hessian_of(leaf.total) * rule.hessian_unit < 2 * rule.least_hessian:
            return
        for j in range(<Size>self.drawn.features.size()):
            if leaf.order == self.max_order and not leaf.is_used[j]:
                continue
            feature, sums = self.drawn.features[j], leaf.histogram + self.drawn.starts[j]
            n_bins = self.drawn.starts[j + 1] - self.drawn.starts[j]
            rule.direction = self.directions[feature]
            if self.is_nominal[feature]:
                cut = cut_categories(sums, n_bins, &rule, self.category_rule())
            else:
                fraction = next_uniform(&self.state)
                fraction = fraction / self.random_cuts if fraction < self.random_cuts else -1
                cut = cut_numbers(sums, n_bins, &rule, fraction)
            if cut.gain > leaf.cut.gain:
                leaf.cut, leaf.feature = cut, j

    cdef void split(self, Leaf* leaf, Leaf* fresh, uint8_t* moves) noexcept nogil:
        """Mark the bins that move, and give both sides their sums, values and bounds."""
        cdef Size k, j = leaf.feature, feature = self.drawn.features[j]
        cdef Size n_bins = self.drawn.starts[j + 1] - self.drawn.starts[j]
        cdef const uint64_t* sums = leaf.histogram + self.drawn.starts[j]
        cdef CutRule rule = self.cut_rule(leaf)
        if not leaf.is_used[j]:
            leaf.order += 1
            for k in range(<Size>self.drawn.features.size()):
                leaf.is_used[k] |= self.columns[self.drawn.features[k]] == self.columns[feature]
        fresh[0] = leaf[0]
        if self.is_nominal[feature]:
            fresh.total = category_side(sums, n_bins, leaf.cut, &rule, self.category_rule(), moves)
        else:
            fresh.total = number_side(sums, n_bins, leaf.cut, next_uniform(&self.state), moves)
        leaf.total -= fresh.total
        fresh.value = self.value(leaf, fresh.total)
        leaf.value = self.value(leaf, leaf.total)
        if self.directions[feature] and leaf.cut.last != GAP_BIN:
            if self.directions[feature] < 0:
                leaf, fresh = fresh, leaf
            leaf.high = fresh.low = (leaf.value + fresh.value) / 2
            # The search allows for neither the bounds nor rounding.
            leaf.value, fresh.value = min(leaf.value, leaf.high), max(fresh.value, fresh.low)

    cdef void partition(self, Leaf* leaf, Leaf* fresh, const uint8_t* moves) noexcept nogil:
        """Share out the leaf's rows, in their order."""
        cdef Size i, n_kept, n_moved = 0, width = self.drawn.features.size()
        cdef Size start = self.drawn.starts[leaf.feature]
        cdef const uint16_t* places = self.drawn.places.data() + leaf.feature
        cdef uint32_t* rows = self.rows.data() + leaf.start
        cdef uint32_t* moved = self.spare_rows.data()
        cdef uint32_t row
        for i in range(leaf.stop - leaf.start):
            row = rows[i]
            rows[i - n_moved] = moved[n_moved] = row
            n_moved += moves[places[row * width] - start]
        n_kept = leaf.stop - leaf.start - n_moved
        memcpy(rows + n_kept, moved, n_moved * sizeof(uint32_t))
        leaf.stop = fresh.start = leaf.start + n_kept
