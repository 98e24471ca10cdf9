// Vectors as wide as this translation unit's instruction set, and arithmetic on them.
// Everything has internal linkage, so the linker cannot mix up two instruction sets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "rarefit builds on x86-64 and aarch64"
#endif

#define INLINE inline __attribute__((always_inline))

namespace {

#if defined(__AVX512F__)
constexpr int BYTES = 64;
// The masked form: the plain one sets off a false warning in GCC 12.
#define X86(operation, ...) _mm512_maskz_##operation(-1, __VA_ARGS__)
#elif defined(__AVX2__)
constexpr int BYTES = 32;
#define X86(operation, ...) _mm256_##operation(__VA_ARGS__)
#else
constexpr int BYTES = 16;
#define X86(operation, ...) _mm_##operation(__VA_ARGS__)
#endif

template <class T, int N> struct Pack {
    typedef T type __attribute__((vector_size(N * sizeof(T))));
};
template <class T> constexpr int WIDTH = BYTES / sizeof(T);
template <class T> constexpr bool SINGLE = std::is_same_v<T, float>;
template <class T> using Vec = typename Pack<T, WIDTH<T>>::type;
template <class T> using Int = std::conditional_t<SINGLE<T>, int32_t, int64_t>;
template <class T> using Bits = Vec<std::make_unsigned_t<Int<T>>>;
using Floats = Vec<float>;
using Ints = Vec<int32_t>;
using Bytes = Vec<int8_t>;
constexpr int LANES = WIDTH<float>;
constexpr float INFINITE_FLOAT = std::numeric_limits<float>::infinity();

template <class T> INLINE Vec<T> splat(T value) { return value - Vec<T>{}; }

template <class T> INLINE Vec<T> load(const T *from) {
    Vec<T> vector;
    std::memcpy(&vector, from, BYTES);
    return vector;
}

template <class T> INLINE void store(T *to, Vec<T> vector) { std::memcpy(to, &vector, BYTES); }

// The first `count` values, then zeros. Memory past them is not touched.
template <class T> INLINE Vec<T> load_first(const T *from, int count) {
#if defined(__AVX512F__)
    if constexpr (SINGLE<T>) return _mm512_maskz_loadu_ps((1u << count) - 1, from);
    else return _mm512_maskz_loadu_pd((1u << count) - 1, from);
#elif defined(__AVX2__)
    if constexpr (SINGLE<T>)
        return _mm256_maskload_ps(from, (__m256i)(Vec<int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < count));
    else return _mm256_maskload_pd(from, (__m256i)(Vec<int64_t>{0, 1, 2, 3} < count));
#else
    if (count == WIDTH<T>) return load(from);
    if constexpr (SINGLE<T>) return Vec<T>{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0};
    else return Vec<T>{from[0]};
#endif
}

// Calls body(i, count) for each vector of n values; `count` is a constant in the main loop.
template <class T, class Body> INLINE void for_vectors(std::ptrdiff_t n, Body body) {
    std::ptrdiff_t i = 0;
    for (; i + WIDTH<T> <= n; i += WIDTH<T>) body(i, WIDTH<T>);
    if (i < n) body(i, int(n - i));
}

template <class T> INLINE Vec<T> load_some(const T *from, int count) {
    return __builtin_constant_p(count) && count == WIDTH<T> ? load(from) : load_first(from, count);
}

// As load_first, from a narrower or wider type.
template <class T, class Source> INLINE Vec<T> load_as(const Source *from, int count) {
    typename Pack<Source, WIDTH<T>>::type values{};
    if (count == WIDTH<T>) std::memcpy(&values, from, sizeof values);
    else std::memcpy(&values, from, count * sizeof(Source));
    return __builtin_convertvector(values, Vec<T>);
}

// As load_first, widened to doubles.
template <class T> INLINE Vec<double> load_doubles(const T *from, int count) {
    if constexpr (!SINGLE<T>) return load_first(from, count);
#if defined(__AVX512F__)
    else return _mm512_maskz_cvtps_pd(0xFF, _mm256_maskz_loadu_ps((1u << count) - 1, from));
#elif defined(__AVX2__)
    else return _mm256_cvtps_pd(_mm256_castps256_ps128(load_first(from, count)));
#else
    else return Vec<double>{from[0], count > 1 ? from[1] : 0};
#endif
}

// As load_first, from bytes to integers as wide as T.
template <class T> INLINE Vec<Int<T>> load_labels(const uint8_t *from, int count) {
    using Result = Vec<Int<T>>;
#if defined(__AVX512F__)
    __m128i bytes = _mm_maskz_loadu_epi8((1u << count) - 1, from);
    if constexpr (SINGLE<T>) return (Result)_mm512_maskz_cvtepu8_epi32(0xFFFF, bytes);
    else return (Result)_mm512_maskz_cvtepu8_epi64(0xFF, bytes);
#elif defined(__AVX2__)
    int64_t bytes = 0;
    std::memcpy(&bytes, from, count);
    if constexpr (SINGLE<T>) return (Result)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes));
    else return (Result)_mm256_cvtepu8_epi64(_mm_cvtsi64_si128(bytes));
#else
    Result labels{};
    for (int lane = 0; lane < count; lane++) labels[lane] = from[lane];
    return labels;
#endif
}

template <class V> INLINE V min(V a, V b) { return a < b ? a : b; }
template <class V> INLINE V max(V a, V b) { return a > b ? a : b; }
#if defined(__x86_64__)  // the same, NaN included, but GCC would compare and blend
INLINE Vec<float> min(Vec<float> a, Vec<float> b) { return X86(min_ps, a, b); }
INLINE Vec<float> max(Vec<float> a, Vec<float> b) { return X86(max_ps, a, b); }
INLINE Vec<double> min(Vec<double> a, Vec<double> b) { return X86(min_pd, a, b); }
INLINE Vec<double> max(Vec<double> a, Vec<double> b) { return X86(max_pd, a, b); }
#endif

template <class V, class Combine> INLINE auto fold(V vector, Combine combine) {
    constexpr int n = sizeof(V) / sizeof(vector[0]);
    if constexpr (n == 2) return combine(vector[0], vector[1]);
    else {
        typename Pack<std::decay_t<decltype(vector[0])>, n / 2>::type halves[2];
        std::memcpy(halves, &vector, sizeof vector);
        return fold(combine(halves[0], halves[1]), combine);
    }
}

template <class V> INLINE auto sum(V vector) {
    return fold(vector, [](auto a, auto b) { return a + b; });
}

INLINE float smallest(Floats vector) {
    return fold(vector, [](auto a, auto b) { return min(a, b); });
}

INLINE float largest(Floats vector) {
    return fold(vector, [](auto a, auto b) { return max(a, b); });
}

// Each lane holds two 16-bit integers. The sum of their products with those of the other vector.
INLINE Ints pair_products(Ints a, Ints b) {
#if defined(__x86_64__)
    using Integers = Vec<long long>;
    return (Ints)X86(madd_epi16, (Integers)a, (Integers)b);
#else
    int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#endif
}

// A bit for each lane that is at most `limit`.
INLINE uint32_t lanes_within(Vec<float> x, float limit) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(x, splat(limit), _CMP_LE_OQ);
#elif defined(__x86_64__)
    return X86(movemask_ps, (Vec<float>)(x <= limit));
#else
    return sum((x <= limit) & Vec<int32_t>{1, 2, 4, 8});
#endif
}

INLINE Vec<float> root(Vec<float> x) {
#if defined(__x86_64__)
    return X86(sqrt_ps, x);
#else
    return vsqrtq_f32(x);
#endif
}

// In each lane, a where the mask is all ones, and b where it is 0.
INLINE Bytes blend(Bytes mask, Bytes a, Bytes b) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    return (Bytes)_mm256_blendv_epi8((__m256i)b, (__m256i)a, (__m256i)mask);
#else
    return (a & mask) | (b & ~mask);  // one instruction in AVX-512 and Neon
#endif
}

// table[index % 16] in each lane, or 0 where the index is negative.
INLINE Bytes look_up(const uint8_t *table, Bytes index) {
#if defined(__AVX512F__)
    __m512i tables = _mm512_maskz_broadcast_i32x4(-1, _mm_loadu_si128((const __m128i *)table));
    return (Bytes)_mm512_shuffle_epi8(tables, (__m512i)index);
#elif defined(__AVX2__)
    __m256i tables = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    return (Bytes)_mm256_shuffle_epi8(tables, (__m256i)index);
#elif defined(__aarch64__)
    return (Bytes)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)index & 0x8F);
#else
    Bytes found;
    for (int lane = 0; lane < BYTES; lane++) found[lane] = table[index[lane] & 15];
    return found & (index >= 0);
#endif
}

// The sums of neighbouring lanes: a's in the first half, b's in the second.
template <class V, size_t... I> INLINE V pair_sums(V a, V b, std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, (2 * I)...) + __builtin_shufflevector(a, b, (2 * I + 1)...);
}

template <class T> constexpr int MANTISSA = std::numeric_limits<T>::digits - 1;
template <class T> constexpr int BIAS = std::numeric_limits<T>::max_exponent - 1;
// Adding this rounds to a whole number and leaves that number in the low bits.
template <class T> constexpr T ROUNDER = T(3) * T(1ull << (MANTISSA<T> - 1));
constexpr double LN2 = 0.693147180559945309417;

constexpr double factorial(int n) { return n ? n * factorial(n - 1) : 1; }

template <class T, int TERM, int LAST> INLINE Vec<T> exp_series(Vec<T> x) {
    constexpr T coefficient = 1 / factorial(TERM);
    if constexpr (TERM == LAST) return splat(coefficient);
    else return exp_series<T, TERM + 1, LAST>(x) * x + coefficient;
}

// e^x for x <= 0, to the type's precision; it stops at a tiny normal number.
template <class T> INLINE Vec<T> exp(Vec<T> x) {
    x = max(splat<T>(SINGLE<T> ? -60 : -700), x);
    Vec<T> shifted = x * T(1 / LN2) + ROUNDER<T>;
    Vec<T> power = shifted - ROUNDER<T>;
    constexpr double high = 0.693359375;  // few bits of ln 2, so that the product is exact
    Vec<T> rest = x - power * T(high) - power * T(LN2 - high);
    Vec<T> series = exp_series<T, 0, SINGLE<T> ? 6 : 12>(rest);
    return series * (Vec<T>)(((Bits<T>)shifted + BIAS<T>) << MANTISSA<T>);
}

// ln(1 + x) for x >= 0, from the series of atanh.
template <class T> INLINE Vec<T> log1p(Vec<T> x) {
    Bits<T> bits = (Bits<T>)(x + 1);
    Bits<T> power = (bits - (Bits<T>)splat<T>(0.70710678118654752)) >> MANTISSA<T>;
    Vec<T> exponent = (Vec<T>)(power + (Bits<T>)splat(ROUNDER<T>)) - ROUNDER<T>;
    Vec<T> rest = exponent == 0 ? x : (Vec<T>)(bits - (power << MANTISSA<T>)) - 1;
    Vec<T> t = rest / (rest + 2), series{};
#pragma GCC unroll 16
    for (int term = SINGLE<T> ? 9 : 19; term > 0; term -= 2) series = series * (t * t) + T(2) / term;
    return series * t + exponent * T(LN2);
}

// Asks for memory that may lie past the array's end, which a prefetch is allowed to do.
INLINE void prefetch(const void *at, intptr_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)at + ahead), 0, 2);
}

// Calls body(constant) with the compile-time constant that equals `count`, from 1 to MOST.
template <int MOST, class Body> INLINE void with_constant(int count, Body body) {
    if (count >= MOST) body(std::integral_constant<int, MOST>{});
    else if constexpr (MOST > 1) with_constant<MOST - 1>(count, body);
}

}  // namespace
