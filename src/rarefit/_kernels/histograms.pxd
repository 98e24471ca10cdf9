from libc.stdint cimport uint32_t, uint64_t

from rarefit._kernels.isa cimport Size
from rarefit._kernels.residuals cimport Drawn

cdef void accumulate(Drawn drawn, const uint32_t* rows, Size n, uint64_t* out) noexcept nogil
cdef void subtract(uint64_t* whole, const uint64_t* part, Size size) noexcept nogil
