// LinearPrimitives; primitives.hpp says what each one computes.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::Centring;
using rarefit::Size;

// A Centring in registers: of `count` columns from j on, or of column j in every lane.
template <class T, bool FENCED> struct Centred {
    Vec<T> centre, low, high;

    Centred() = default;
    INLINE Centred(Centring<T> by, Size j, int count) : centre(load_some(by.centres + j, count)) {
        if constexpr (FENCED) low = load_some(by.lows + j, count), high = load_some(by.highs + j, count);
    }
    INLINE Centred(Centring<T> by, Size j) : centre(splat(by.centres[j])) {
        if constexpr (FENCED) low = splat(by.lows[j]), high = splat(by.highs[j]);
    }
    INLINE Vec<T> operator()(Vec<T> x) const {
        // x * 0 turns infinity into NaN, which the caller sees in its result.
        if constexpr (FENCED) return x == x ? x * 0 + (min(max(x, low), high) - centre) : Vec<T>{};
        else return x == x ? x - centre : Vec<T>{};
    }
};

// Calls body(centred) with a null pointer of the Centred type that suits the Centring.
template <class T, class Body> INLINE void with_centred(Centring<T> by, Body body) {
    if (by.lows) body((Centred<T, true> *)nullptr);
    else body((Centred<T, false> *)nullptr);
}
#define CENTRED(pointer) std::remove_pointer_t<decltype(pointer)>

// The dot products of ROWS rows, folded until a full set leaves one row's sum in each lane.
// Every row is summed in the same order, so its score does not depend on its place.
template <class T, class Read, int ROWS>
INLINE Vec<T> dots(const T *x, Size stride, Size first, Size n, Size d, Centring<T> by, const T *w,
                   Size ahead) {
    constexpr auto lanes = std::make_index_sequence<WIDTH<T>>{};
    if constexpr (ROWS > 4) {
        Vec<T> a = dots<T, Read, ROWS / 2>(x, stride, first, n, d, by, w, ahead);
        Vec<T> b = dots<T, Read, ROWS / 2>(x, stride, first + ROWS / 2, n, d, by, w, ahead);
        return pair_sums(a, b, lanes);
    } else {
        const T *rows[ROWS];
        Vec<T> sums[ROWS] = {};
        for (int k = 0; k < ROWS; k++) rows[k] = x + min(first + k, n - 1) * stride;
        for_vectors<T>(d, [&](Size j, int count) __attribute__((always_inline)) {
            const Read read(by, j, count);
            Vec<T> weight = load_some(w + j, count);
            for (int k = 0; k < ROWS; k++) {
                prefetch(rows[k] + j, ahead);
                sums[k] += read(load_some(rows[k] + j, count)) * weight;
            }
        });
        Vec<T> folded = pair_sums(sums[0], sums[1], lanes);
        if constexpr (ROWS == 2) return folded;
        else return pair_sums(folded, pair_sums(sums[2], sums[3], lanes), lanes);
    }
}

template <class T>
void score_rows(const T *x, Size stride, Size n, Size d, Centring<T> by, const T *w, T *z,
                Size ahead) {
    with_centred(by, [&](auto type) {
        for (Size i = 0; i < n; i += WIDTH<T>)
            store(z + i, load(z + i) + dots<T, CENTRED(type), WIDTH<T>>(x, stride, i, n, d, by, w, ahead));
    });
}

// As for_vectors, over COLUMNS columns in step. It asks for each one's values further ahead: all
// of them, or with `half` the first half.
template <class T, int COLUMNS, class Body>
INLINE void for_column_vectors(const T *(&x)[COLUMNS], Size n, Size ahead, bool half, Body body) {
    constexpr Size LINE = 64 / sizeof(T);
    Size i = 0;
    for (; i + 2 * LINE <= n; i += 2 * LINE) {
        for (int k = 0; k < COLUMNS; k++) {
            prefetch(x[k] + (i >> half), ahead);
            if (!half) prefetch(x[k] + i + LINE, ahead);
        }
#pragma GCC unroll 4
        for (Size j = i; j < i + 2 * LINE; j += WIDTH<T>) body(j, WIDTH<T>);
    }
    for (; i < n; i += WIDTH<T>) body(i, int(min<Size>(n - i, WIDTH<T>)));
}

// Calls body(j, constant) for d columns, in groups of MOST from j on, and then one by one.
template <int MOST, class Body> INLINE void for_column_groups(Size d, Body body) {
    Size j = 0;
    for (; j + MOST <= d; j += MOST) body(j, std::integral_constant<int, MOST>{});
    for (; j < d; j++) body(j, std::integral_constant<int, 1>{});
}

template <class T, class Read, int COLUMNS>
INLINE void score_group(const T *const *columns, Size j, Size n, Centring<T> by, const T *w, T *z,
                        Size ahead, bool half) {
    const T *x[COLUMNS];
    Read reads[COLUMNS];
    Vec<T> weights[COLUMNS];
    for (int k = 0; k < COLUMNS; k++)
        x[k] = columns[j + k], reads[k] = Read(by, j + k), weights[k] = splat(w[j + k]);
    for_column_vectors(x, n, ahead, half, [&](Size i, int count) __attribute__((always_inline)) {
        Vec<T> score = load(z + i);
        for (int k = 0; k < COLUMNS; k++) score += reads[k](load_some(x[k] + i, count)) * weights[k];
        store(z + i, score);
    });
}

template <class T>
void score_columns(const T *const *x, Size n, Size d, Centring<T> by, const T *w, T *z, Size ahead,
                   bool half) {
    with_centred(by, [=](auto type) {
        for_column_groups<4>(d, [=](Size j, auto count) {
            score_group<T, CENTRED(type), decltype(count)::value>(x, j, n, by, w, z, ahead, half);
        });
    });
}

// A strip of VECTORS column vectors from j on, the last holding `last` columns, summed in registers.
template <class T, class Read, int CHANNELS, int VECTORS>
INLINE void gather_strip(const T *x, Size stride, Size n, Size j, int last, Centring<T> by,
                         const T *r, Size r_stride, T *g, Size g_stride, Size ahead) {
    Read reads[VECTORS];
    Vec<T> sums[CHANNELS][VECTORS] = {};
    for (int v = 0; v < VECTORS; v++)
        reads[v] = Read(by, j + v * WIDTH<T>, v + 1 < VECTORS ? WIDTH<T> : last);
    for (Size i = 0; i < n; i++)
        for (int v = 0; v < VECTORS; v++) {
            const T *at = x + i * stride + j + v * WIDTH<T>;
            prefetch(at, ahead);
            Vec<T> value = reads[v](v + 1 < VECTORS ? load(at) : load_first(at, last));
            for (int c = 0; c < CHANNELS; c++) sums[c][v] += value * r[c * r_stride + i];
        }
    for (int c = 0; c < CHANNELS; c++)
        for (int v = 0; v < VECTORS; v++) {
            T *total = g + c * g_stride + j + v * WIDTH<T>;
            store(total, load(total) + sums[c][v]);
        }
}

template <class T>
void gather_rows(const T *x, Size stride, Size n, Size d, Centring<T> by, const T *r,
                 Size r_stride, int channels, T *g, Size g_stride, Size ahead) {
    constexpr int MOST = BYTES == 64 ? 4 : 2;  // what the registers hold
    for (Size j = 0; j < d; j += MOST * WIDTH<T>) {
        int columns = min<Size>(d - j, MOST * WIDTH<T>), vectors = (columns - 1) / WIDTH<T> + 1;
        with_centred(by, [&](auto type) {
            with_constant<3>(channels, [&](auto c) {
                with_constant<MOST>(vectors, [&](auto v) {
                    gather_strip<T, CENTRED(type), decltype(c)::value, decltype(v)::value>(
                        x, stride, n, j, columns - (vectors - 1) * WIDTH<T>, by, r, r_stride, g,
                        g_stride, ahead);
                });
            });
        });
    }
}

template <class T, class Read, int CHANNELS, int COLUMNS>
INLINE void gather_group(const T *const *columns, Size j, Size n, Centring<T> by, const T *r,
                         Size r_stride, T *g, Size g_stride, Size ahead) {
    const T *x[COLUMNS];
    Read reads[COLUMNS];
    Vec<T> sums[COLUMNS][CHANNELS] = {}, others[CHANNELS] = {};
    for (int k = 0; k < COLUMNS; k++) x[k] = columns[j + k], reads[k] = Read(by, j + k);
    for_column_vectors(x, n, ahead, true, [&](Size i, int count) __attribute__((always_inline)) {
        for (int k = 0; k < COLUMNS; k++) {
            Vec<T> value = reads[k](load_some(x[k] + i, count));
            for (int c = 0; c < CHANNELS; c++) sums[k][c] += value * load_some(r + c * r_stride + i, count);
        }
        if constexpr (COLUMNS == 1) std::swap(sums[0], others);  // taking turns hides the latency
    });
    for (int k = 0; k < COLUMNS; k++)
        for (int c = 0; c < CHANNELS; c++) g[c * g_stride + j + k] += sum(sums[k][c] + others[c]);
}

template <class T>
void gather_columns(const T *const *x, Size n, Size d, Centring<T> by, const T *r, Size r_stride,
                    int channels, T *g, Size g_stride, Size ahead) {
    with_centred(by, [=](auto type) {
        with_constant<3>(channels, [=](auto c) {
            constexpr int MOST = BYTES == 64 ? 4 : 2;  // what the registers hold
            for_column_groups<MOST>(d, [=](Size j, auto count) {
                gather_group<T, CENTRED(type), decltype(c)::value, decltype(count)::value>(
                    x, j, n, by, r, r_stride, g, g_stride, ahead);
            });
        });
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

template <class Read> struct Moments {
    using V = Vec<double>;
    static constexpr bool FENCED = std::is_same_v<Read, Centred<double, true>>;
    static constexpr double NO_VALUE = FENCED ? 0 : std::numeric_limits<double>::max();
    V sums[5] = {{}, {}, {}, splat(NO_VALUE), splat(-NO_VALUE)};

    INLINE void add(V x, const Read &read, V weight) {
        V value = read(x), weighted = value * weight;
        sums[0] += x == x ? V{} : weight;
        sums[1] += weighted;
        sums[2] += weighted * value;
        if constexpr (FENCED) {
            sums[3] += x < read.low ? weight : V{};
            sums[4] += x > read.high ? weight : V{};
        } else {
            x = (V)((Bits<double>)x | (Bits<double>)(weight == 0));  // a NaN, which these pass over
            sums[3] = min(x, sums[3]), sums[4] = max(x, sums[4]);
        }
    }

    // Two values of one of the five statistics as one.
    template <class Value> static INLINE Value merged(int statistic, Value a, Value b) {
        return FENCED || statistic < 3 ? a + b : statistic == 3 ? min(a, b) : max(a, b);
    }
};

template <class T>
void moments_rows(const T *x, Size stride, Size n, Size d, Centring<double> by,
                  const double *weights, double *out, Size out_stride, Size ahead) {
    with_centred(by, [=](auto type) {
        for_vectors<double>(d, [&](Size j, int count) __attribute__((always_inline)) {
            const CENTRED(type) read(by, j, count);
            Moments<CENTRED(type)> moments;
            auto add_all = [&](auto weight_of) __attribute__((always_inline)) {
                for (Size i = 0; i < n; i++) {
                    prefetch(x + i * stride + j, ahead);
                    moments.add(load_doubles(x + i * stride + j, count), read, weight_of(i));
                }
            };
            if (weights) add_all([=](Size i) { return splat(weights[i]); });
            else add_all([](Size) { return splat(1.0); });
#pragma GCC unroll 5
            for (int m = 0; m < 5; m++) {
                double *total = out + m * out_stride + j;
                store(total, moments.merged(m, load(total), moments.sums[m]));
            }
        });
    });
}

template <class T>
void moments_column(const T *x, Size n, Centring<double> by, const double *weights, double *out,
                    Size out_stride) {
    with_centred(by, [=](auto type) {
        const CENTRED(type) read(by, 0);
        Moments<CENTRED(type)> moments;
        auto add_all = [&](const double *known) __attribute__((always_inline)) {
            for_vectors<double>(n, [&](Size i, int count) __attribute__((always_inline)) {
                prefetch(x + i, 2048);
                moments.add(load_doubles(x + i, count), read, row_weights<double>(known, i, count));
            });
        };
        if (weights) add_all(weights);
        else add_all(nullptr);  // a constant, so that the weights are compiled away
#pragma GCC unroll 5
        for (int m = 0; m < 5; m++) {
            auto merged = [&](auto a, auto b) { return moments.merged(m, a, b); };
            double lanes = fold(moments.sums[m], merged);
            out[m * out_stride] = merged(out[m * out_stride], lanes);
        }
    });
}

template <class T>
constexpr rarefit::LinearPrimitives<T> LINEAR = {
    score_rows<T>, score_columns<T>, gather_rows<T>,  gather_columns<T>,
    logistic<T>,   softmax<T>,       moments_rows<T>, moments_column<T>,
};

}  // namespace
