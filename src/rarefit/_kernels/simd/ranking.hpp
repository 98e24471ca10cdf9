// Each row's largest few values, for a vector of rows at a time.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::Size;

void keep_largest(const double *x, Size n, int64_t label, double *kept, int64_t *labels, Size stride,
                  Size count) {
    for_vectors<double>(n, [&](Size i, int lanes) __attribute__((always_inline)) {
        Vec<double> value = load_some(x + i, lanes);
        Size at = (count - 1) * stride + i;
        Vec<int64_t> passes = value > load(kept + at);
        // A test for the end costs more than a few ranks, since it is hard to predict.
        for (Size rank = count - 1; rank && (rank < 8 || sum(passes)); rank--, at -= stride) {
            Vec<double> above = load(kept + at - stride);
            Vec<int64_t> passes_above = value > above;
            store(kept + at, passes_above ? above : passes ? value : load(kept + at));
            Vec<int64_t> own = passes ? splat(label) : load(labels + at);
            store(labels + at, passes_above ? load(labels + at - stride) : own);
            passes = passes_above;
        }
        store(kept + at, passes ? value : load(kept + at));
        store(labels + at, passes ? splat(label) : load(labels + at));
    });
}

}  // namespace
