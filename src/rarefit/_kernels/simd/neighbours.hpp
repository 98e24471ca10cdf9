// NeighbourPrimitives; primitives.hpp says what each one computes.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::Decay;
using rarefit::PANEL;
using rarefit::Size;

constexpr int PANEL_VECTORS = PANEL / LANES;  // in a panel

void hide(float *x, const int32_t *units, Size n, int32_t unit) {
    const Floats nan = splat(std::numeric_limits<float>::quiet_NaN());
    for (Size j = 0; j < n; j += LANES) store(x + j, load(units + j) == unit ? nan : load(x + j));
}

// The k-th least of the minima of PANEL interleaved runs is seldom far above the k-th least of all.
float kth_bound(const float *x, Size n, Size k) {
    Floats minima[PANEL_VECTORS], bound = splat(INFINITE_FLOAT);
    for (Floats &minimum : minima) minimum = bound;
    for (Size j = 0; j < n; j += PANEL)
        for (int v = 0; v < PANEL_VECTORS; v++) minima[v] = min(load(x + j + v * LANES), minima[v]);
    float values[PANEL];
    std::memcpy(values, minima, sizeof values);
    for (Floats minimum : minima) {
        Ints rank{};
        for (float value : values) rank -= value <= minimum;
        bound = rank >= int32_t(min<Size>(k, PANEL + 1)) ? min(minimum, bound) : bound;
    }
    return smallest(bound);
}

template <class Pick> INLINE float extreme(const float *x, Size n, float start, Pick pick) {
    Floats a = splat(start), b = a;
    for (Size j = 0; j < n; j += 2 * LANES) a = pick(load(x + j), a), b = pick(load(x + j + LANES), b);
    return fold(pick(a, b), pick);
}

float least(const float *x, Size n) {
    return extreme(x, n, INFINITE_FLOAT, [](auto a, auto b) { return min(a, b); });
}

float most(const float *x, Size n) {
    return extreme(x, n, -INFINITE_FLOAT, [](auto a, auto b) { return max(a, b); });
}

// Hits are rare, so a whole panel is tested at once.
template <class Key> INLINE Size find_by(const float *x, Size n, Key key, float limit, int32_t *found) {
    Size count = 0;
    for (Size j = 0; j < n; j += PANEL) {
        Floats least = splat(INFINITE_FLOAT);
        for (int v = 0; v < PANEL_VECTORS; v++) least = min(key(load(x + j + v * LANES)), least);
        if (!lanes_within(least, limit)) continue;
        uint32_t hits = 0;
        for (int v = 0; v < PANEL_VECTORS; v++)
            hits |= lanes_within(key(load(x + j + v * LANES)), limit) << v * LANES;
        for (; hits; hits &= hits - 1) found[count++] = j + __builtin_ctz(hits);
    }
    return count;
}

Size find(const float *x, Size n, float low, float high, int32_t *found) {
    if (low == -INFINITE_FLOAT) return find_by(x, n, [](Floats v) { return v; }, high, found);
    if (high == INFINITE_FLOAT) return find_by(x, n, [](Floats v) { return -v; }, -low, found);
    return find_by(x, n, [=](Floats v) { return max(low - v, v - high); }, 0, found);
}

float mass_within(const float *x, const float *masses, Size n, float limit) {
    Floats a{}, b{};
    for (Size j = 0; j < n; j += 2 * LANES) {
        a += load(x + j) <= limit ? load(masses + j) : Floats{};
        b += load(x + j + LANES) <= limit ? load(masses + j + LANES) : Floats{};
    }
    return sum(a + b);
}

void vote_keys(const float *x, const float *log_masses, Size n, float bandwidth, float *keys) {
    for (Size j = 0; j < n; j += LANES)
        store(keys + j, root(load(x + j)) - bandwidth * load(log_masses + j));
}

// 2^x for x <= 0, to five digits. It stops at 2^-60, whose square is still normal, as does NaN.
INLINE Floats rough_exp2(Floats x) {
    x = max(x, splat(-60.0f));
    Floats shifted = x + ROUNDER<float>, rest = x - (shifted - ROUNDER<float>);
    Floats series =
        (((0.00958285f * rest + 0.05590642f) * rest + 0.24024099f) * rest + 0.69312419f) * rest + 1;
    return (Floats)((Bits<float>)series + ((Bits<float>)shifted << MANTISSA<float>));
}

// Over `count` vectors, of which the i-th starts at place(i).
template <int RUNGS, bool KEEP, class Place>
INLINE float ladder(const float *x, const float *masses, Size count, Place place, Decay decay,
                    float *votes, double *sums) {
    Floats totals[RUNGS] = {}, top{};
    // Several vectors go in step, since each is one long chain of dependent instructions.
    auto add = [&](Size i, auto several) __attribute__((always_inline)) {
        Floats weights[several], mass[several];
        for (int v = 0; v < several; v++) weights[v] = root(load(x + place(i + v)));
        for (int v = 0; v < several; v++) {
            weights[v] = rough_exp2(decay.nearest * decay.rate - weights[v] * decay.rate);
            mass[v] = load(masses + place(i + v));
            if constexpr (KEEP) {
                store(votes + place(i + v), weights[v] * mass[v]);
                top = max(top, weights[v] * mass[v]);
            }
        }
#pragma GCC unroll 8
        for (int rung = 0; rung < RUNGS; rung++) {
            Floats total = weights[0] * mass[0];
            for (int v = 1; v < several; v++) total += weights[v] * mass[v];
            for (Floats &weight : weights) weight = max(weight * weight, splat(1e-15f));
            totals[rung] += total;
        }
    };
    Size i = 0;
    for (; i + 4 <= count; i += 4) add(i, std::integral_constant<int, 4>{});
    for (; i < count; i++) add(i, std::integral_constant<int, 1>{});
    for (int rung = 0; rung < RUNGS; rung++) sums[rung] += sum(totals[rung]);
    return largest(top);
}

float soft_sums(const float *x, const float *masses, Size n, Decay decay, bool all_rungs,
                float *votes, int32_t *scratch, double *sums) {
    auto over = [&](Size count, auto place) {
        if (all_rungs) return ladder<rarefit::RUNGS, false>(x, masses, count, place, decay, votes, sums);
        if (votes) return ladder<1, true>(x, masses, count, place, decay, votes, sums);
        return ladder<1, false>(x, masses, count, place, decay, votes, sums);
    };
    if (decay.reach == INFINITE_FLOAT) return over(n / LANES, [](Size i) { return i * LANES; });
    Size count = 0;
#pragma GCC unroll 4
    for (Size j = 0; j < n; j += LANES) {  // with no branch, which would often be mispredicted
        scratch[count] = j;
        count += lanes_within(load(x + j), decay.reach) != 0;
    }
    if (votes) std::memset(votes, 0, n * sizeof(float));
    return over(count, [=](Size i) { return scratch[i]; });
}

float soft_slopes(float *x, const float *masses, Size n, float nearest) {
    Floats total{};
    for (Size j = 0; j < n; j += LANES) {
        Floats square = load(x + j), distance = root(square);
        Floats weight = rough_exp2((nearest - distance) * float(1 / LN2)) * load(masses + j);
        total += weight;
        store(x + j, square == square ? weight / distance : Floats{});
    }
    return sum(total);
}

void spreads(const float *query, const float *panels, const float *x, Size n, Size d, double factor,
             double *out) {
    for (Size k = 0; k < d; k += 4)
        with_constant<4>(min<Size>(d - k, 4), [&](auto constant) {
            constexpr int COUNT = decltype(constant)::value;
            Floats sums[COUNT][2] = {};
            for (Size j = 0; j < n; j += 2 * LANES)
                for (int half = 0; half < 2; half++) {
                    const float *point = panels + (j / PANEL * d + k) * PANEL + j % PANEL;
                    Floats weight = load(x + j + half * LANES);
                    for (int c = 0; c < COUNT; c++) {
                        Floats gap = load(point + c * PANEL + half * LANES) - query[k + c];
                        sums[c][half] += gap * gap * weight;
                    }
                }
            for (int c = 0; c < COUNT; c++) out[k + c] += factor * sum(sums[c][0] + sums[c][1]);
        });
}

constexpr rarefit::NeighbourPrimitives NEIGHBOURS = {
    hide, least, most, kth_bound, find, mass_within, vote_keys, soft_sums, soft_slopes, spreads,
};

}  // namespace
