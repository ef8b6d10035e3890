// A Kokkos program that knows nothing of us, for scripts/check-kokkos.py.
#include <Kokkos_Core.hpp>

#include "../busy.h"

__attribute__((noinline)) static void heavy() { BUSY(0.05); }

int main(int count, char **arguments) {
    Kokkos::ScopeGuard kokkos(count, arguments);
    using Host = Kokkos::RangePolicy<Kokkos::Serial>;
    double sum = 0;
    Kokkos::Profiling::pushRegion("solve");
    for (int step = 0; step < 3; step++) {
        Kokkos::parallel_for("axpy", Host(0, 2), [](int) { heavy(); });
        Kokkos::parallel_reduce("dot", Host(0, 10), [](int at, double &part) { part += at; }, sum);
    }
    Kokkos::Profiling::popRegion();
    Kokkos::parallel_scan("offsets", Host(0, 10), [](int at, int &part, bool) { part += at; });
    return sum != 45;
}
