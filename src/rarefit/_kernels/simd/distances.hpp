// DistancePrimitives; primitives.hpp says what each one computes.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::PANEL;
using rarefit::RoundedPoints;
using rarefit::Size;
using rarefit::STEPS;

// Differences are squared directly: in floats, |a|² + |b|² - 2ab loses the digits of near points.
struct Differences {
    static constexpr int MOST = BYTES == 64 ? 12 : 4;  // queries whose sums the registers hold
    const float *queries, *panels, *bias;
    Size d;

    INLINE Floats start(Size j) const { return load(bias + j); }
    static INLINE Floats term(Floats point, float query) { return (point - query) * (point - query); }
    INLINE Floats square(Floats sum, Size, Size) const { return sum; }
};

// In integers the product is exact, and an instruction takes two coordinates of each point.
struct Products {
    static constexpr int MOST = BYTES == 64 ? 12 : 6;
    const int32_t *queries, *panels;
    Size d;
    RoundedPoints of_queries, of_points;

    INLINE Ints start(Size) const { return Ints{}; }
    static INLINE Ints term(Ints point, int32_t query) { return pair_products(point, splat(query)); }
    INLINE Floats square(Ints sum, Size q, Size j) const {
        Floats product = __builtin_convertvector(sum, Floats) * load(of_points.steps + j);
        return load(of_points.norms + j) + of_queries.norms[q] + product * (-2 * of_queries.steps[q]);
    }
};

template <int QUERIES, class Form>
INLINE void strip(const Form form, Size first, Size n, float *out, float *least) {
    Floats minima[QUERIES];
    for (Floats &minimum : minima) minimum = splat(INFINITE_FLOAT);
    for (Size j = 0; j < n; j += 2 * LANES) {
        auto *point = form.panels + j / PANEL * PANEL * form.d + j % PANEL;
        auto *query = form.queries + first * form.d;
        decltype(form.start(j)) sums[QUERIES][2];
#pragma GCC unroll 12
        for (int q = 0; q < QUERIES; q++) sums[q][0] = form.start(j), sums[q][1] = form.start(j + LANES);
        Size k = 0;
        do {
            auto left = load(point + k * PANEL), right = load(point + k * PANEL + LANES);
#pragma GCC unroll 12
            for (int q = 0; q < QUERIES; q++) {
                sums[q][0] += form.term(left, query[q * form.d + k]);
                sums[q][1] += form.term(right, query[q * form.d + k]);
            }
        } while (++k < form.d);
#pragma GCC unroll 12
        for (int q = 0; q < QUERIES; q++) {
            Floats left = form.square(sums[q][0], first + q, j);
            Floats right = form.square(sums[q][1], first + q, j + LANES);
            store(out + (first + q) * n + j, left);
            store(out + (first + q) * n + j + LANES, right);
            minima[q] = min(left, min(right, minima[q]));
        }
    }
    for (int q = 0; q < QUERIES; q++) least[first + q] = smallest(minima[q]);
}

template <class Form> INLINE void strips(const Form form, Size m, Size n, float *out, float *least) {
    Size q = 0;
    for (; q + Form::MOST <= m; q += Form::MOST) strip<Form::MOST>(form, q, n, out, least);
    for (; q + 4 <= m; q += 4) strip<4>(form, q, n, out, least);
    for (; q < m; q++) strip<1>(form, q, n, out, least);
}

void squares(const float *queries, Size m, const float *panels, const float *bias, Size n, Size d,
             float *out, float *least) {
    strips(Differences{queries, panels, bias, d}, m, n, out, least);
}

void rounded_squares(RoundedPoints queries, Size m, RoundedPoints points, Size n, Size n_pairs,
                     float *out, float *least) {
    strips(Products{queries.pairs, points.pairs, n_pairs, queries, points}, m, n, out, least);
}

float square(const float *a, const float *b, Size d) {
    Floats total{};
    for_vectors<float>(d, [&](Size k, int count) __attribute__((always_inline)) {
        Floats gap = load_some(a + k, count) - load_some(b + k, count);
        total += gap * gap;
    });
    return sum(total);
}

void round_points(const float *points, Size n, Size d, const float *centre, RoundedPoints out) {
    constexpr float LONGEST = 45875;  // under the root of 2^31, by more than rounding can add
    for (Size i = 0; i < n; i++, points += d) {
        auto centred = [&](Size k, int count) __attribute__((always_inline)) {
            return load_some(points + k, count) - load_some(centre + k, count);
        };
        Floats total{}, top{};
        for_vectors<float>(d, [&](Size k, int count) __attribute__((always_inline)) {
            Floats squared = centred(k, count) * centred(k, count);
            total += squared, top = max(top, squared);
        });
        float bound = max(sum(total) / (LONGEST * LONGEST), largest(top) / (STEPS * STEPS));
        float step = root(splat(max(bound, 1e-36f)))[0];
        auto *to = (char *)(out.pairs + i * ((d + 1) / 2));
        Ints norm{};
        for_vectors<float>(d, [&](Size k, int count) __attribute__((always_inline)) {
            Floats shifted = centred(k, count) * (1 / step) + ROUNDER<float>;
            Ints whole = (Ints)shifted - (Ints)splat(ROUNDER<float>);
            auto narrow = __builtin_convertvector(whole, Pack<int16_t, LANES>::type);
            std::memcpy(to + 2 * k, &narrow, sizeof narrow);
            norm += whole * whole;
        });
        out.steps[i] = step, out.norms[i] = sum(norm) * step * step;
    }
}

void arcsinh(const double *x, Size n, float gain, float *out) {
    for_vectors<float>(n, [&](Size i, int count) __attribute__((always_inline)) {
        Floats value = load_as<float>(x + i, count);
        Floats size = gain * log1p<float>(max(value, -value) + (root(value * value + 1) - 1));
        store(out + i, value < 0 ? -size : size);
    });
}

constexpr rarefit::DistancePrimitives DISTANCES = {
    squares, rounded_squares, square, round_points, arcsinh,
};

}  // namespace
