/* Loads and calls a tool as Kokkos does. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../busy.h"

static void *tool;

static void (*find(const char *action, const char *kind))() {
    char name[64];
    snprintf(name, sizeof name, "kokkosp_%s_%s", action, kind);
    return (void (*)())dlsym(tool, name);
}

__attribute__((noinline)) static void body(void) { BUSY(0.1); }

static void kernel(const char *kind, const char *label) {
    uint64_t id = 0;
    ((void (*)(const char *, uint32_t, uint64_t *))find("begin", kind))(label, 0, &id);
    body();
    ((void (*)(uint64_t))find("end", kind))(id);
}

int main(void) {
    const char *file = getenv("KOKKOS_TOOLS_LIBS");
    const char *old = getenv("KOKKOS_PROFILE_LIBRARY");
    if (file && old && strcmp(file, old))
        abort();
    tool = file ? dlopen(file, RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!tool)
        return printf("no tool in %s\n", file ? file : "the variable") < 0;
    ((void (*)(const char *))find("push", "profile_region"))("solve");
    kernel("parallel_for", "axpy");
    kernel("parallel_for", "axpy");
    kernel("parallel_reduce", "dot");
    ((void (*)(void))find("pop", "profile_region"))();
    kernel("parallel_scan", "offsets");
    return 0;
}
