from libc.stdint cimport int64_t, uint64_t


cdef extern from *:
    const uint64_t GOLDEN "0x9E3779B97F4A7C15ULL"  # 2^64 over the golden ratio


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    """SplitMix64's finaliser: every input bit reaches every output bit."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    """SplitMix64."""
    state[0] += GOLDEN
    return mix(state[0])


cdef inline double next_uniform(uint64_t* state) noexcept nogil:
    """From 0 up to 1."""
    return <int64_t>(next_random(state) >> 11) * (1.0 / 9007199254740992.0)
