from libc.stdint cimport uint64_t


cdef extern from * nogil:
    int popcount "__builtin_popcountll"(uint64_t)
    int trailing_zeros "__builtin_ctzll"(uint64_t)
    void prefetch "__builtin_prefetch"(const void*)
