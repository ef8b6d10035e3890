// Threads that keep the loader's and the unwinder's locks busy.
#include <dlfcn.h>

#include <cstdio>
#include <stdexcept>
#include <thread>

#include "busy.h"

static void throws() {
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;) try {
            throw std::runtime_error("thrown");
        } catch (const std::exception &) {
        }
}

static void loads(const char *file, const char *name) {
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;) {
        void *library = dlopen(file, RTLD_NOW);
        reinterpret_cast<void (*)(double)>(dlsym(library, name))(0.0001);
        dlclose(library);
    }
}

int main() {
    std::thread threads[] = {
        std::thread(throws),
        std::thread(throws),
        std::thread(loads, "./libfirst.so", "first"),
        std::thread(loads, "./libsecond.so", "second"),
    };
    for (auto &thread : threads) thread.join();
    puts("done");
}
