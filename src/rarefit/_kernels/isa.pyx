"""Chooses the instruction set whose vector primitives the kernels call."""

import os


cdef extern from * nogil:
    """
    #if defined(__x86_64__)
    #define IF_CPU_HAS(a, b, c, table) \\
        (__builtin_cpu_supports(a) && __builtin_cpu_supports(b) && __builtin_cpu_supports(c) \\
            ? &rarefit::table : nullptr)
    #else
    #define IF_CPU_HAS(a, b, c, table) nullptr
    #endif
    #define AVX512 IF_CPU_HAS("avx512vl", "avx512dq", "avx512bw", avx512)
    #define AVX2 IF_CPU_HAS("avx", "avx2", "fma", avx2)
    #define BASELINE (&rarefit::baseline)
    """
    const Primitives* AVX512
    const Primitives* AVX2
    const Primitives* BASELINE


cdef const Primitives* chosen = NULL


cdef Primitives* active() noexcept nogil:
    return <Primitives*>chosen


cdef const Primitives* table_named(str name):
    if name == "avx512":
        return AVX512
    if name == "avx2":
        return AVX2
    return BASELINE


def available():
    """The instruction sets that this processor runs, fastest first."""
    return [name for name in ("avx512", "avx2", "baseline") if table_named(name) != NULL]


def current():
    """The instruction set in use."""
    return next(name for name in available() if table_named(name) == chosen)


def use(str name):
    """Switch instruction set, for tests and benchmarks."""
    global chosen
    if name not in available():
        raise ValueError(f"This processor has no instruction set {name!r}, only {available()}.")
    chosen = table_named(name)


use(os.environ.get("RAREFIT_ISA") or available()[0])
