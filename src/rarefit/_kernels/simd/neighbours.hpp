// NeighbourPrimitives; primitives.hpp says what each one computes.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::PANEL;
using rarefit::Size;

// Differences are squared directly: the usual |a|² + |b|² - 2ab loses the digits of near points.
template <int QUERIES>
INLINE void distance_strip(const float *queries, const float *panels, const float *bias, Size n,
                           Size d, float *out, Size stride) {
    for (Size first = 0; first < n; first += 2 * LANES) {
        const float *point = panels + first / PANEL * PANEL * d + first % PANEL;
        Floats sums[QUERIES][2];
        for (auto &sum : sums) sum[0] = load(bias + first), sum[1] = load(bias + first + LANES);
        for (Size k = 0; k < d; k++, point += PANEL) {
            Floats left = load(point), right = load(point + LANES);
#pragma GCC unroll 8
            for (int q = 0; q < QUERIES; q++) {
                Floats a = left - queries[q * d + k], b = right - queries[q * d + k];
                sums[q][0] += a * a;
                sums[q][1] += b * b;
            }
        }
#pragma GCC unroll 8
        for (int q = 0; q < QUERIES; q++) {
            store(out + q * stride + first, sums[q][0]);
            store(out + q * stride + first + LANES, sums[q][1]);
        }
    }
}

void distances(const float *queries, Size m, const float *panels, const float *bias, Size n, Size d,
               float *out, Size stride) {
    constexpr int MOST = BYTES == 64 ? 8 : 4;  // what the registers hold
    Size q = 0;
    for (; q + MOST <= m; q += MOST)
        distance_strip<MOST>(queries + q * d, panels, bias, n, d, out + q * stride, stride);
    for (; q < m; q++) distance_strip<1>(queries + q * d, panels, bias, n, d, out + q * stride, 0);
}

template <class Pick> INLINE float extreme(const float *x, Size n, float start, Pick pick) {
    Floats a = splat(start), b = a;
    for (Size j = 0; j < n; j += 2 * LANES) a = pick(load(x + j), a), b = pick(load(x + j + LANES), b);
    return fold(pick(a, b), pick);
}

void hide(float *x, const int32_t *units, Size n, int32_t unit) {
    const Floats nan = splat(std::numeric_limits<float>::quiet_NaN());
    for (Size j = 0; j < n; j += LANES) store(x + j, load(units + j) == unit ? nan : load(x + j));
}

float least(const float *x, Size n, float start) {
    return extreme(x, n, start, [](auto a, auto b) { return min(a, b); });
}

float most(const float *x, Size n, float start) {
    return extreme(x, n, start, [](auto a, auto b) { return max(a, b); });
}

Size first_within(const float *x, Size from, Size n, float limit) {
    uint32_t wanted = ~0u << from % LANES;
    for (Size j = from - from % LANES; j < n; j += LANES, wanted = ~0u)
        if (uint32_t found = lanes_within(load(x + j), limit) & wanted)
            return j + __builtin_ctz(found);
    return n;
}

float mass_within(const float *x, const float *masses, Size n, float limit) {
    Floats a{}, b{};
    for (Size j = 0; j < n; j += 2 * LANES) {
        a += load(x + j) <= limit ? load(masses + j) : Floats{};
        b += load(x + j + LANES) <= limit ? load(masses + j + LANES) : Floats{};
    }
    return sum(a + b);
}

// 2^x for x <= 0, to five digits. It stops at 2^-60, whose square is still normal, as does NaN.
INLINE Floats rough_exp2(Floats x) {
    x = max(x, splat(-60.0f));
    Floats shifted = x + ROUNDER<float>, rest = x - (shifted - ROUNDER<float>);
    Floats series =
        (((0.00958285f * rest + 0.05590642f) * rest + 0.24024099f) * rest + 0.69312419f) * rest + 1;
    return (Floats)((Bits<float>)series + ((Bits<float>)shifted << MANTISSA<float>));
}

template <int RUNGS>
INLINE void ladder(const float *x, const float *masses, Size n, float nearest, float rate,
                   double *sums) {
    Floats totals[RUNGS] = {};
    // Several vectors go in step, since each is one long chain of dependent instructions.
    auto add = [&](Size j, auto count) __attribute__((always_inline)) {
        Floats weights[count];
        for (int v = 0; v < count; v++) weights[v] = root(load(x + j + v * LANES));
        for (int v = 0; v < count; v++) weights[v] = rough_exp2(nearest * rate - weights[v] * rate);
#pragma GCC unroll 8
        for (int rung = 0; rung < RUNGS; rung++) {
            Floats total{};
            for (int v = 0; v < count; v++) {
                total += weights[v] * load(masses + j + v * LANES);
                weights[v] = max(weights[v] * weights[v], splat(1e-15f));
            }
            totals[rung] += total;
        }
    };
    Size j = 0;
    for (; j + 4 * LANES <= n; j += 4 * LANES) add(j, std::integral_constant<int, 4>{});
    if (j < n) add(j, std::integral_constant<int, 2>{});
    for (int rung = 0; rung < RUNGS; rung++) sums[rung] += sum(totals[rung]);
}

void soft_sums(const float *x, const float *masses, Size n, float nearest, float rate, bool all_rungs,
               double *sums) {
    if (all_rungs) ladder<rarefit::RUNGS>(x, masses, n, nearest, rate, sums);
    else ladder<1>(x, masses, n, nearest, rate, sums);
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
    distances, hide, least, most, first_within, mass_within, soft_sums, soft_slopes, spreads,
};

}  // namespace
