// LinearPrimitives; primitives.hpp says what each one computes.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::Size;

template <class T> INLINE int lanes_left(Size count) { return count < WIDTH<T> ? count : WIDTH<T>; }

template <class V> INLINE V centred(V x, V centre) { return x == x ? x - centre : V{}; }

// Calls body(i, count) for each vector of n values; `count` is a constant in the main loop.
template <class T, class Body> INLINE void for_vectors(Size n, Body body) {
    Size i = 0;
    for (; i + WIDTH<T> <= n; i += WIDTH<T>) body(i, WIDTH<T>);
    if (i < n) body(i, int(n - i));
}

template <class T> INLINE Vec<T> load_some(const T *from, int count) {
    return __builtin_constant_p(count) && count == WIDTH<T> ? load(from) : load_first(from, count);
}

// The dot products of ROWS rows, folded until a full set leaves one row's sum in each lane.
// Every row is summed in the same order, so its score does not depend on its place.
template <class T, int ROWS>
INLINE Vec<T> dots(const T *x, Size stride, Size first, Size n, Size d, const T *centre,
                   const T *w, Size ahead) {
    constexpr auto lanes = std::make_index_sequence<WIDTH<T>>{};
    if constexpr (ROWS > 4) {
        Vec<T> a = dots<T, ROWS / 2>(x, stride, first, n, d, centre, w, ahead);
        Vec<T> b = dots<T, ROWS / 2>(x, stride, first + ROWS / 2, n, d, centre, w, ahead);
        return pair_sums(a, b, lanes);
    } else {
        const T *rows[ROWS];
        Vec<T> sums[ROWS] = {};
        for (int k = 0; k < ROWS; k++) rows[k] = x + min(first + k, n - 1) * stride;
        for_vectors<T>(d, [&](Size j, int count) __attribute__((always_inline)) {
            Vec<T> c = load_some(centre + j, count), weight = load_some(w + j, count);
            for (int k = 0; k < ROWS; k++) {
                prefetch(rows[k] + j, ahead);
                sums[k] += centred(load_some(rows[k] + j, count), c) * weight;
            }
        });
        Vec<T> folded = pair_sums(sums[0], sums[1], lanes);
        if constexpr (ROWS == 2) return folded;
        else return pair_sums(folded, pair_sums(sums[2], sums[3], lanes), lanes);
    }
}

template <class T>
void score_rows(const T *x, Size stride, Size n, Size d, const T *centre, const T *w, T *z,
                Size ahead) {
    for (Size i = 0; i < n; i += WIDTH<T>)
        store(z + i, load(z + i) + dots<T, WIDTH<T>>(x, stride, i, n, d, centre, w, ahead));
}

template <class T>
void score_column(const T *x, Size n, T centre, T w, T *z, Size ahead, bool half) {
    for_vectors<T>(n, [&](Size i, int count) __attribute__((always_inline)) {
        prefetch(x + (i >> half), ahead);
        store(z + i, load(z + i) + centred(load_some(x + i, count), splat(centre)) * w);
    });
}

// A strip of VECTORS column vectors, the last holding `last` columns, summed in registers.
template <class T, int CHANNELS, int VECTORS>
INLINE void gather_strip(const T *x, Size stride, Size n, int last, const T *centre, const T *r,
                         Size r_stride, T *g, Size g_stride, Size ahead) {
    auto part = [last](const T *row, int v) __attribute__((always_inline)) {
        return v + 1 < VECTORS ? load(row + v * WIDTH<T>) : load_first(row + v * WIDTH<T>, last);
    };
    Vec<T> centres[VECTORS], sums[CHANNELS][VECTORS] = {};
    for (int v = 0; v < VECTORS; v++) centres[v] = part(centre, v);
    for (Size i = 0; i < n; i++)
        for (int v = 0; v < VECTORS; v++) {
            prefetch(x + i * stride + v * WIDTH<T>, ahead);
            Vec<T> value = centred(part(x + i * stride, v), centres[v]);
            for (int c = 0; c < CHANNELS; c++) sums[c][v] += value * r[c * r_stride + i];
        }
    for (int c = 0; c < CHANNELS; c++)
        for (int v = 0; v < VECTORS; v++) {
            T *total = g + c * g_stride + v * WIDTH<T>;
            store(total, load(total) + sums[c][v]);
        }
}

template <class T>
void gather_rows(const T *x, Size stride, Size n, Size d, const T *centre, const T *r,
                 Size r_stride, int channels, T *g, Size g_stride, Size ahead) {
    constexpr int MOST = BYTES == 64 ? 4 : 2;  // what the registers hold
    for (Size j = 0; j < d; j += MOST * WIDTH<T>) {
        int columns = min<Size>(d - j, MOST * WIDTH<T>), vectors = (columns - 1) / WIDTH<T> + 1;
        with_constant<3>(channels, [&](auto c) {
            with_constant<MOST>(vectors, [&](auto v) {
                gather_strip<T, decltype(c)::value, decltype(v)::value>(
                    x + j, stride, n, columns - (vectors - 1) * WIDTH<T>, centre + j, r, r_stride,
                    g + j, g_stride, ahead);
            });
        });
    }
}

template <class T>
void gather_column(const T *x, Size n, T centre, const T *r, Size r_stride, int channels, T *g,
                   Size g_stride, Size ahead) {
    with_constant<3>(channels, [&](auto constant) {
        constexpr int CHANNELS = decltype(constant)::value;
        Vec<T> sums[CHANNELS] = {}, others[CHANNELS] = {};
        for_vectors<T>(n, [&](Size i, int count) __attribute__((always_inline)) {
            prefetch(x + i / 2, ahead);
            Vec<T> value = centred(load_some(x + i, count), splat(centre));
            for (int c = 0; c < CHANNELS; c++) {  // two sums take turns, to hide the latency
                Vec<T> next = others[c] + value * load_some(r + c * r_stride + i, count);
                others[c] = sums[c];
                sums[c] = next;
            }
        });
        for (int c = 0; c < CHANNELS; c++) g[c * g_stride] += sum(sums[c] + others[c]);
    });
}

// A vector of row weights, zero past `count`.
template <class T> INLINE Vec<T> row_weights(const double *weights, Size i, int count) {
    static constexpr T ones[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    return weights ? load_as<T>(weights + i, count) : load_some(ones, count);
}

template <class T>
void logistic(const T *z, const uint8_t *labels, const double *weights, Size n,
              const double *class_weights, T *r, Size r_stride, double *sums) {
    using V = Vec<T>;
    const V zero{}, negative_weight = splat<T>(class_weights[0]),
                    positive_weight = splat<T>(class_weights[1]);
    V false_positives{}, likelihood{}, true_positives{};
    for_vectors<T>(n, [&](Size i, int count) __attribute__((always_inline)) {
        auto positive = load_labels<T>(labels + i, count) == 1;
        V weight = row_weights<T>(weights, i, count), score = load_some(z + i, count);
        V odds = exp<T>(min(score, -score));  // of the less likely class, so it cannot overflow
        V likely = 1 / (1 + odds), unlikely = odds * likely;
        V p = score > 0 ? likely : unlikely, not_p = score > 0 ? unlikely : likely;
        V mass = weight * p, slope = mass * not_p;
        weight *= positive ? positive_weight : negative_weight;
        false_positives += positive ? zero : mass;
        true_positives += positive ? mass : zero;
        likelihood += weight * (min(positive ? score : -score, zero) - log1p<T>(odds));
        store(r + i, positive ? zero : slope);
        store(r + r_stride + i, weight * (positive ? not_p : -p));
        store(r + 2 * r_stride + i, positive ? slope : zero);
    });
    sums[0] += sum(false_positives);
    sums[1] += sum(likelihood);
    sums[2] += sum(true_positives);
}

template <class T> void softmax(T *z, Size stride, Size n, Size classes, T *log_sum) {
    for (Size i = 0; i < n; i += WIDTH<T>) {
        Vec<T> top = load(z + i), total{};
        for (Size k = 1; k < classes; k++) top = max(top, load(z + k * stride + i));
        for (Size k = 0; k < classes; k++) {
            Vec<T> odds = exp<T>(load(z + k * stride + i) - top);
            store(z + k * stride + i, odds);
            total += odds;
        }
        Vec<T> share = 1 / total;
        for (Size k = 0; k < classes; k++) store(z + k * stride + i, load(z + k * stride + i) * share);
        store(log_sum + i, top + log1p<T>(total - 1));
    }
}

struct Moments {
    Vec<double> sums[3] = {};

    INLINE void add(Vec<double> x, Vec<double> centre, Vec<double> weight) {
        Vec<double> value = centred(x, centre), weighted = value * weight;
        sums[0] += x == x ? Vec<double>{} : weight;
        sums[1] += weighted;
        sums[2] += weighted * value;
    }
};

template <class T>
void moments_rows(const T *x, Size stride, Size n, Size d, const double *centre,
                  const double *weights, double *out, Size out_stride, Size ahead) {
    for_vectors<double>(d, [&](Size j, int count) __attribute__((always_inline)) {
        Vec<double> c = load_some(centre + j, count);
        Moments even, odd;
        auto add = [&](Moments &moments, Size i) __attribute__((always_inline)) {
            prefetch(x + i * stride + j, ahead);
            moments.add(load_doubles(x + i * stride + j, count), c, splat(weights ? weights[i] : 1));
        };
        for (Size i = 0; i + 1 < n; i += 2) add(even, i), add(odd, i + 1);
        if (n % 2) add(even, n - 1);
        for (int m = 0; m < 3; m++) {
            double *total = out + m * out_stride + j;
            store(total, load(total) + (even.sums[m] + odd.sums[m]));
        }
    });
}

template <class T>
void moments_column(const T *x, Size n, double centre, const double *weights, double *out,
                    Size out_stride) {
    Moments moments, other;
    for_vectors<double>(n, [&](Size i, int count) __attribute__((always_inline)) {
        prefetch(x + i, 2048);
        other.add(load_doubles(x + i, count), splat(centre), row_weights<double>(weights, i, count));
        std::swap(moments, other);
    });
    for (int m = 0; m < 3; m++) out[m * out_stride] += sum(moments.sums[m] + other.sums[m]);
}

template <class T>
constexpr rarefit::LinearPrimitives<T> LINEAR = {
    score_rows<T>, score_column<T>, gather_rows<T>,  gather_column<T>,
    logistic<T>,   softmax<T>,      moments_rows<T>, moments_column<T>,
};

}  // namespace
