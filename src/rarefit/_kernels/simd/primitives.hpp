// The vector primitives that the Cython kernels call, as one table per instruction set.
// Each works on one tile that the kernel has chosen to fit in cache. "Padded" buffers are the
// kernel's own, with room for a whole number of 64-byte vectors.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rarefit {

using Size = std::ptrdiff_t;

// x stands for (x - centre), with a gap (NaN) as zero. Strides count elements.
// `ahead` is how many bytes further on the memory lies that the caller will need next.
template <class T> struct LinearPrimitives {
    // z[i] += sum over j of x[i, j] * w[j]; z is padded.
    void (*score_rows)(const T *x, Size stride, Size n, Size d, const T *centre, const T *w, T *z,
                       Size ahead);
    // z[i] += x[i] * w; z is padded.
    void (*score_column)(const T *x, Size n, T centre, T w, T *z, Size ahead);
    // g[c, j] += sum over i of r[c, i] * x[i, j], for 1 to 3 channels c; g is padded.
    void (*gather_rows)(const T *x, Size stride, Size n, Size d, const T *centre, const T *r,
                        Size r_stride, int channels, T *g, Size g_stride, Size ahead);
    // The same for one column j.
    void (*gather_column)(const T *x, Size n, T centre, const T *r, Size r_stride, int channels,
                          T *g, Size g_stride, Size ahead);
    // With p = sigmoid(z), adds FP, the log-likelihood and TP to sums[0..2], and writes each row's
    // derivative of them to r[0..2]. class_weights weigh the log-likelihood alone. Null weights
    // are ones; z and r are padded.
    void (*logistic)(const T *z, const uint8_t *labels, const double *weights, Size n,
                     const double *class_weights, T *r, Size r_stride, double *sums);
    // Turns z[k, i] into probabilities over k, and writes ln(sum of e^z) to log_sum; both padded.
    void (*softmax)(T *z, Size stride, Size n, Size classes, T *log_sum);
    // Adds the weight of the gaps, and the weighted sum and sum of squares of the rest, to
    // out[0..2, j]. Null weights are ones.
    void (*moments_rows)(const T *x, Size stride, Size n, Size d, const double *centre,
                         const double *weights, double *out, Size out_stride, Size ahead);
    void (*moments_column)(const T *x, Size n, double centre, const double *weights, double *out,
                           Size out_stride);
};

struct Primitives {
    LinearPrimitives<float> linear32;
    LinearPrimitives<double> linear64;
};

extern const Primitives baseline, avx2, avx512;

}  // namespace rarefit
