// Times a batch of one case for each digit that it reads, and prints the nanoseconds of one call.
#include <caliper/cali.h>

#include <chrono>
#include <cstdio>

static const int CALLS = 4000;
static char made_at_run_time[] = "region";

static inline void keep(unsigned value) { asm volatile("" : : "r"(&value) : "memory"); }

__attribute__((noinline)) static void function(unsigned value) {
    CALI_CXX_MARK_FUNCTION;
    keep(value);
}

__attribute__((noinline)) static void literal(unsigned value) {
    CALI_MARK_BEGIN("region");
    keep(value);
    CALI_MARK_END("region");
}

__attribute__((noinline)) static void run_time(unsigned value) {
    CALI_MARK_BEGIN(made_at_run_time);
    keep(value);
    CALI_MARK_END(made_at_run_time);
}

__attribute__((noinline)) static void plain_calls(unsigned value) {
    cali_begin_region("region");
    keep(value);
    cali_end_region("region");
}

int main() {
    CALI_CXX_MARK_FUNCTION;
    void (*const cases[])(unsigned) = {function, literal, run_time, plain_calls};
    for (int digit; (digit = std::getchar()) != EOF;) {
        const auto call = cases[digit - '0'];
        // Another process has just had the core.
        for (int index = 0; index < CALLS / 4; index++)
            call(index);
        const auto start = std::chrono::steady_clock::now();
        for (int index = 0; index < CALLS; index++)
            call(index);
        const std::chrono::duration<double, std::nano> time =
            std::chrono::steady_clock::now() - start;
        std::printf("%f\n", time.count() / CALLS);
        std::fflush(stdout);
    }
}
