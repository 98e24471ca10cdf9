// TreePrimitives; primitives.hpp says what each one computes.
#pragma once

#include "primitives.hpp"
#include "vector.hpp"

namespace {

using rarefit::BIN_PANEL;
using rarefit::Size;
using Unsigned = Vec<uint8_t>;

template <size_t... I> constexpr Ints lane_numbers(std::index_sequence<I...>) { return Ints{I...}; }
constexpr Ints LANE = lane_numbers(std::make_index_sequence<LANES>{});

INLINE Bytes bytes_of(int32_t four) { return (Bytes)splat<int32_t>(four); }

// The leaves of COUNT vectors of rows stay in registers while every split passes over them.
template <int COUNT>
INLINE void route_strip(const rarefit::Split *splits, const uint8_t *table, Size n_splits,
                        const uint8_t *panel, uint8_t *out) {
    static constexpr uint8_t BIT[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    Bytes leaves[COUNT] = {}, fresh = {};
    for (Size k = 0; k < n_splits; k++, table += rarefit::SET_BYTES) {
        const rarefit::Split &split = splits[k];
        const uint8_t *bins = panel + Size(split.feature) * BIN_PANEL;
        fresh += 1;
        auto move = [&](auto is_member) __attribute__((always_inline)) {
            // Volatile, or GCC does the branches' comparisons first, and runs out of registers.
            const Bytes parent = bytes_of(*(const volatile int32_t *)&split.parent);
#pragma GCC unroll 8
            for (int v = 0; v < COUNT; v++) {
                Bytes moves = is_member((Bytes)load(bins + v * BYTES)) & (leaves[v] == parent);
                leaves[v] = blend(moves, fresh, leaves[v]);
            }
        };
        auto has_bit = [&](Bytes bits, Bytes bin) __attribute__((always_inline)) {
            Bytes bit = look_up(BIT, (Bytes)((Vec<uint16_t>)bin >> 4) & 15);
            return (bits & bit) == bit;
        };
        if (split.kind == rarefit::INTERVAL) {
            const Unsigned shift = (Unsigned)bytes_of(split.shift);
            move([&](Bytes bin) { return (Bytes)((Unsigned)bin + shift) > bytes_of(split.limit); });
        } else if (split.kind == rarefit::FEW) {
            const Unsigned last = splat<uint8_t>(15);
            move([&](Bytes bin) { return look_up(table, (Bytes)min((Unsigned)bin, last)); });
        } else if (split.kind == rarefit::LOW) {
            move([&](Bytes bin) { return has_bit(look_up(table, bin), bin); });
        } else {
            move([&](Bytes bin) {
                return has_bit(look_up(table, bin) | look_up(table + 16, bin ^ -128), bin);
            });
        }
    }
    for (int v = 0; v < COUNT; v++) store(out + v * BYTES, (Unsigned)leaves[v]);
}

void route(const rarefit::Split *splits, const uint8_t *tables, Size n_splits,
           const uint8_t *panel, Size n, uint8_t *leaves) {
    constexpr int COUNT = BYTES == 64 ? 4 : 8;
    if (n <= BYTES) return route_strip<1>(splits, tables, n_splits, panel, leaves);
    for (Size i = 0; i < n; i += COUNT * BYTES)
        route_strip<COUNT>(splits, tables, n_splits, panel + i, leaves + i);
}

template <int HALF, size_t... I> INLINE Bytes interleave(Bytes a, Bytes b, std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, (HALF * BYTES / 2 + I / 2 + I % 2 * BYTES)...);
}

void add_votes(const uint8_t *votes, Size n_leaves, const uint8_t *leaves, Size n, int32_t *scores) {
    constexpr auto ALL = std::make_index_sequence<BYTES>{};
    alignas(BYTES) int16_t found[BIN_PANEL];
    with_constant<8>((n_leaves + 15) / 16, [&](auto n_tables) {
        for (Size i = 0; i < n; i += BYTES) {
            const Bytes leaf = (Bytes)load(leaves + i);
            Bytes low = look_up(votes, leaf), high = look_up(votes + 16, leaf);
#pragma GCC unroll 8
            for (int table = 1; table < decltype(n_tables)::value; table++) {
                const Bytes is_later = leaf > splat<int8_t>(16 * table - 1);
                low = blend(is_later, look_up(votes + 32 * table, leaf), low);
                high = blend(is_later, look_up(votes + 32 * table + 16, leaf), high);
            }
            store((int8_t *)(found + i), interleave<0>(low, high, ALL));
            store((int8_t *)(found + i) + BYTES, interleave<1>(low, high, ALL));
        }
    });
    for (Size i = 0; i < n; i++) scores[i] += found[i];
}

void draw(const int32_t *scores, float unit, const float *weights, float rate, float floor,
          uint32_t key, float *chances, uint64_t *drawn) {
    // Steps of the golden ratio from a random start: each row's is uniform, and they spread evenly.
    constexpr uint32_t GOLDEN = 0x9E3779B9;
    Bits<float> random = ((Bits<float>)LANE + key) * GOLDEN;
    for (int word = 0; word < BIN_PANEL / 64; word++) {
        uint64_t bits = 0;
#pragma GCC unroll 16
        for (int lane = 0; lane < 64; lane += LANES, random += LANES * GOLDEN) {
            const int i = word * 64 + lane;
            Floats weight = load(weights + i), score = __builtin_convertvector(load(scores + i), Floats);
            Bits<float> sign = (Bits<float>)weight & 0x80000000;
            Floats power = (Floats)((Bits<float>)score ^ sign) * float(-unit / (2 * LN2) * 0x1p23);
            // A float's bits are nearly its logarithm.
            power = max(min(power, Floats{}), splat(-30 * 0x1p23f));
            Floats root = (Floats)(__builtin_convertvector(power, Ints) + (Ints)splat(1.0f));
            Floats chance = (Floats)((Bits<float>)weight ^ sign) * rate * root * max(root, splat(floor));
            store(chances + i, chance);
            Floats uniform = (Floats)(random >> 9 | (Bits<float>)splat(1.0f)) - (1 - 0x1p-23f);
            bits |= uint64_t(lanes_within(uniform - chance, 0)) << lane;
        }
        drawn[word] = bits;
    }
}

void derivatives(float *scores, float *weights, Size n, double *sums) {
    Floats sizes{}, hessians{}, squares{};
    for (Size i = 0; i < n; i += LANES) {
        Floats weight = load_first(weights + i, min<Size>(n - i, LANES)), score = load(scores + i);
        Floats margin = weight < 0 ? -score : score, odds = exp<float>(min(margin, -margin));
        Floats likelier = 1 / (1 + odds), residual = weight * (margin > 0 ? odds * likelier : likelier);
        Floats hessian = max(weight, -weight) * odds * likelier * likelier;
        store(weights + i, residual), store(scores + i, hessian);
        sizes += max(residual, -residual), hessians += hessian, squares += residual * residual;
    }
    sums[0] = sum(sizes), sums[1] = sum(hessians), sums[2] = sum(squares);
}

template <int ODD, size_t... I> INLINE Ints alternate(Ints a, Ints b, std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, (2 * I + ODD)...);
}

uint32_t best_cut(const uint64_t *lefts, Size n, uint64_t less, uint64_t total,
                  const rarefit::CutRule *rule) {
    constexpr auto ALL = std::make_index_sequence<LANES>{};
    const float hessian = int32_t(total) * rule->hessian_unit;
    const float residual = int32_t(total >> 32) * rule->residual_unit - rule->prior * hessian;
    const float unsplit = residual * residual / (hessian + rule->l2);
    Ints best{};
    for (int i = 0; i < n; i += LANES) {
        Ints a = (Ints)(load(lefts + i) - less), b = (Ints)(load(lefts + i + LANES / 2) - less);
        Floats left_h = __builtin_convertvector(alternate<0>(a, b, ALL), Floats) * rule->hessian_unit;
        Floats left = __builtin_convertvector(alternate<1>(a, b, ALL), Floats) * rule->residual_unit;
        left -= rule->prior * left_h;
        Floats right = residual - left, right_h = hessian - left_h;
        // Each side's value, times both denominators.
        Floats left_value = left * (right_h + rule->l2), right_value = right * (left_h + rule->l2);
        Floats gain = (left * left_value + right * right_value) /
                      ((left_h + rule->l2) * (right_h + rule->l2)) - unsplit;
        Ints place = LANE + i;
        Ints is_allowed = (min(left_h, right_h) >= rule->least_hessian) & (place < int(n)) &
                          ((right_value - left_value) * rule->direction >= 0);
        best = max(best, (((Ints)gain & ~255) | place) & is_allowed);
    }
    return fold(best, [](auto a, auto b) { return max(a, b); });
}

void rank(const int32_t *keys, Size n, int32_t *ranks) {
    for (Size i = 0; i < n; i += LANES) {
        Ints own = load(keys + i), below{};
        for (Size j = 0; j < n; j++) below -= own > keys[j];
        store(ranks + i, below);
    }
}

constexpr rarefit::TreePrimitives TREES = {route, add_votes, draw, derivatives, best_cut, rank};

}  // namespace
