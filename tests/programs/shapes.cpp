// The kinds of C++ functions, and of calls into its library.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "busy.h"

#define APART __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline
#define REPEAT(seconds) for (double end = thread_seconds() + (seconds); thread_seconds() < end;)

namespace geo {
namespace {
struct Cell {
    INLINED void area() { BUSY(0.06); } // the line of area
};
} // namespace

template <class Body> APART void each(const std::vector<int> &items, Body body) {
    for (int item : items) body(item);
    BUSY(0);
}

APART void scale(int) { BUSY(0.06); }
APART void scale(double) { BUSY(0.061); }

APART void solve() {
    Cell().area();
    each(std::vector<int>(1), [](int) { BUSY(0.06); });
    scale(1);
    scale(1.0);
#pragma omp parallel num_threads(1)
    BUSY(0.06);
    BUSY(0);
}
} // namespace geo

APART void sorts() {
    std::vector<int> numbers(20000);
    REPEAT(0.08) {
        for (unsigned at = 0; at < numbers.size(); at++) numbers[at] = at * 2654435761u;
        std::sort(numbers.begin(), numbers.end());
    }
}

APART void prints() {
    FILE *file = fopen("/dev/null", "w");
    REPEAT(0.08) for (int row = 0; row < 1000; row++) fprintf(file, "%g\n", row / 7.0);
    fclose(file);
}

APART void streams() {
    std::ofstream file("/dev/null");
    REPEAT(0.08) for (int row = 0; row < 1000; row++) file << row / 7.0;
}

APART void formats() {
    char text[40];
    REPEAT(0.08) for (int row = 0; row < 1000; row++) snprintf(text, 40, "%g", row / 7.0);
}

int main() {
    geo::solve();
    sorts();
    prints();
    streams();
    formats();
}
