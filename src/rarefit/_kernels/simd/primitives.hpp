// The vector primitives that the Cython kernels call, as one table per instruction set.
// Each works on one tile that the kernel has chosen to fit in cache. "Padded" buffers are the
// kernel's own, with room for a whole number of 64-byte vectors.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rarefit {

using Size = std::ptrdiff_t;

// How each column is read: clamped to its fences, less its centre, and with a gap (NaN) as zero.
// Infinity is never clamped. Null fences are none.
template <class T> struct Centring {
    const T *centres, *lows, *highs;
};

// x stands for its values as a Centring reads them. Strides count elements.
// `ahead` is how many bytes further on the memory lies that the caller will need next.
template <class T> struct LinearPrimitives {
    // z[i] += sum over j of x[i, j] * w[j]; z is padded.
    void (*score_rows)(const T *x, Size stride, Size n, Size d, Centring<T> by, const T *w, T *z,
                       Size ahead);
    // The same for d columns x[j]. It asks for n values ahead in each, or for `half` of that.
    void (*score_columns)(const T *const *x, Size n, Size d, Centring<T> by, const T *w, T *z,
                          Size ahead, bool half);
    // g[c, j] += sum over i of r[c, i] * x[i, j], for 1 to 3 channels c; g is padded.
    void (*gather_rows)(const T *x, Size stride, Size n, Size d, Centring<T> by, const T *r,
                        Size r_stride, int channels, T *g, Size g_stride, Size ahead);
    // The same for d columns x[j]. It asks for n / 2 values ahead in each.
    void (*gather_columns)(const T *const *x, Size n, Size d, Centring<T> by, const T *r,
                           Size r_stride, int channels, T *g, Size g_stride, Size ahead);
    // With p = sigmoid(z), adds FP, the log-likelihood and TP to sums[0..2], and writes each row's
    // derivative of them to r[0..2]. class_weights weigh the log-likelihood alone. Null weights
    // are ones; z and r are padded.
    void (*logistic)(const T *z, const uint8_t *labels, const double *weights, Size n,
                     const double *class_weights, T *r, Size r_stride, double *sums);
    // Turns z[k, i] into probabilities over k, and writes ln(sum of e^z) to log_sum; both padded.
    void (*softmax)(T *z, Size stride, Size n, Size classes, T *log_sum);
    // Adds the weight of the gaps, and the weighted sum and sum of squares of the rest, to
    // out[0..2, j]. out[3..4, j] keep the least and greatest values or, with fences, the weight
    // beyond each. Null weights are ones.
    void (*moments_rows)(const T *x, Size stride, Size n, Size d, Centring<double> by,
                         const double *weights, double *out, Size out_stride, Size ahead);
    void (*moments_column)(const T *x, Size n, Centring<double> by, const double *weights,
                           double *out, Size out_stride);
};

constexpr int PANEL = 32;  // points whose coordinates lie together, as [panel, dimension, point]
constexpr int RUNGS = 8;
constexpr int STEPS = 32767;  // the most that a rounded coordinate has

// Points in whole steps from a centre, each with a step of its own.
struct RoundedPoints {
    int32_t *pairs;  // two 16-bit coordinates each
    float *steps;
    float *norms;  // squared distances from the centre
};

struct DistancePrimitives {
    // out[q, j] = bias[j] + the squared distance from query q to point j, for m queries and whole
    // panels of points. least[q] is the least of them that is not NaN.
    void (*squares)(const float *queries, Size m, const float *panels, const float *bias, Size n,
                    Size d, float *out, float *least);
    // The same between rounded queries, in rows, and points, in panels. The norms hold the bias.
    void (*rounded_squares)(RoundedPoints queries, Size m, RoundedPoints points, Size n,
                            Size n_pairs, float *out, float *least);
    // The squared distance between two points.
    float (*square)(const float *a, const float *b, Size d);
    // Rounds rows of points as finely as keeps any two's product within 32 bits. pairs is padded.
    void (*round_points)(const float *points, Size n, Size d, const float *centre,
                         RoundedPoints out);
    // out[i] = gain * asinh(x[i]), to within 1e-7 of 1 + |out[i]|; out is padded.
    void (*arcsinh)(const double *x, Size n, float gain, float *out);
};

// A point votes with its mass * 2^((nearest - distance) * rate).
struct Decay {
    float nearest, rate;
    float reach;  // the squared distance beyond which a vote may be left out
};

// n is a whole number of panels. x holds squared distances; every primitive passes over a NaN.
struct NeighbourPrimitives {
    // x[j] = NaN where units[j] == unit.
    void (*hide)(float *x, const int32_t *units, Size n, int32_t unit);
    // The least or the greatest of x.
    float (*least)(const float *x, Size n);
    float (*most)(const float *x, Size n);
    // The k-th least of x, or somewhat more. It may be infinite.
    float (*kth_bound)(const float *x, Size n, Size k);
    // Lists each j with low <= x[j] <= high, in order, and returns their count.
    Size (*find)(const float *x, Size n, float low, float high, int32_t *found);
    // The sum of masses[j] where x[j] <= limit.
    float (*mass_within)(const float *x, const float *masses, Size n, float limit);
    // keys[j] = distance - bandwidth * log_masses[j], which is least for the largest vote.
    void (*vote_keys)(const float *x, const float *log_masses, Size n, float bandwidth, float *keys);
    // sums[r] += the sum of the votes at 2^r times the rate, for r = 0 or for all RUNGS. With one
    // rung it writes the votes, unless that is null, and returns the largest. scratch holds n.
    float (*soft_sums)(const float *x, const float *masses, Size n, Decay decay, bool all_rungs,
                       float *votes, int32_t *scratch, double *sums);
    // Returns the sum of masses[j] * e^(nearest - distance), and leaves each term over its
    // distance in x.
    float (*soft_slopes)(float *x, const float *masses, Size n, float nearest);
    // out[k] += factor * the sum of x[j] * (point j - query)² in dimension k; here x has no NaN.
    void (*spreads)(const float *query, const float *panels, const float *x, Size n, Size d,
                    double factor, double *out);
};

constexpr int BIN_PANEL = 256;  // rows whose bins lie together, as [panel, feature, row]
constexpr int SET_BYTES = 32;   // a bit for each bin

// A split moves the rows of leaf `parent` whose bin is in its set to a new leaf. Its kind is the
// quickest test for that set. All but the first use the split's table, of SET_BYTES.
enum SetKind {
    INTERVAL,  // int8_t(bin + shift) > limit; so 255 wraps round to 0
    FEW,       // bins below 15: table[bin] is 255, or 0
    LOW,       // bins below 128: bit bin / 16 of table[bin % 16]
    ANY,       // as LOW, with the other bins in the table's second half
};
struct Split {
    int32_t feature, kind;
    int32_t parent, shift, limit;  // each is a byte four times, which a load alone can broadcast
};

// A sum of rows is one integer: the residuals in its high half, and the Hessians in its low half.
struct CutRule {
    float residual_unit, hessian_unit;
    float prior, l2;      // a leaf's value is shrunk towards the prior
    float least_hessian;  // on each side
    float direction;      // the sign that the right side's value less the left's must have, or 0
};

// The first two work on the first n rows of a panel, and may touch the rest of it.
struct TreePrimitives {
    // Each row's leaf. Split k makes leaf k + 1.
    void (*route)(const Split *splits, const uint8_t *tables, Size n_splits, const uint8_t *panel,
                  Size n, uint8_t *leaves);
    // scores[i] += the 16-bit vote of leaves[i]. Each 16 leaves have 16 low bytes, then 16 high.
    void (*add_votes)(const uint8_t *votes, Size n_leaves, const uint8_t *leaves, Size n,
                      int32_t *scores);
    // Draws from a whole panel, and sets the bits of the rows in `drawn`. Class 0's weights are
    // negative. With e the odds of the wrong class, at most 1 and to within 13%, a row's chance is
    // rate * |weight| * max(e, floor * sqrt(e)), which may pass 1.
    void (*draw)(const int32_t *scores, float unit, const float *weights, float rate, float floor,
                 uint32_t key, float *chances, uint64_t *drawn);
    // In place and padded: from log-odds and weights to the log-likelihood's Hessians and residuals.
    // Writes the sums of |residual|, Hessian and residual².
    void (*derivatives)(float *scores, float *weights, Size n, double *sums);
    // The best of n <= 256 cuts, whose left sides sum to lefts[i] - less: the float bits of its
    // gain, with i as the low byte. lefts is padded by 16.
    uint32_t (*best_cut)(const uint64_t *lefts, Size n, uint64_t less, uint64_t total,
                         const CutRule *rule);
    // ranks[i] = how many of n <= 256 keys are below keys[i]; both are padded.
    void (*rank)(const int32_t *keys, Size n, int32_t *ranks);
};

struct Primitives {
    LinearPrimitives<float> linear32;
    LinearPrimitives<double> linear64;
    DistancePrimitives distances;
    NeighbourPrimitives neighbours;
    TreePrimitives trees;
    // Inserts x[i] into the descending list kept[0..count, i], behind its equals, and `label` at the
    // same rank of labels. The last drops out, and NaN never enters. The lists' rows are padded.
    void (*keep_largest)(const double *x, Size n, int64_t label, double *kept, int64_t *labels,
                         Size stride, Size count);
};

extern const Primitives baseline, avx2, avx512;

}  // namespace rarefit
