// A library for ctypes. Its functions have C names, and their work is C++.
#include "../busy.h"

namespace grid {
__attribute__((noinline)) void prepare(double seconds) { BUSY(seconds); }
__attribute__((noinline)) void relax(double seconds) { BUSY(seconds); }
} // namespace grid

extern "C" int serial_part(double seconds) {
    grid::prepare(seconds);
    return 0;
}

extern "C" int parallel_part(double seconds) {
#pragma omp parallel num_threads(2)
    grid::relax(seconds);
    return 0;
}

extern "C" int relay(void (*callback)()) {
    callback();
    return 0;
}
