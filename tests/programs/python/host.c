/* Loads Python once it has run for a while, and gives it a script: host LIBRARY SCRIPT. */
#include <dlfcn.h>
#include <stdio.h>

#include "../busy.h"

__attribute__((noinline)) int run_script(void *python, const char *script) {
    void (*start)(void) = dlsym(python, "Py_Initialize");
    int (*run)(FILE *, const char *, int, void *) = dlsym(python, "PyRun_SimpleFileExFlags");
    int (*end)(void) = dlsym(python, "Py_FinalizeEx");
    start();
    return run(fopen(script, "r"), script, 1, NULL) || end();
}

int main(int count, char **arguments) {
    BUSY(0.05);
    void *python = count == 3 ? dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    return !python || run_script(python, arguments[2]);
}
