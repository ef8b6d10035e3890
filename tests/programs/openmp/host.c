/* Opens the libraries that its arguments name, the last with its runtime for all, and calls each. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *libraries[8];
    for (int i = 1; i < count; i++)
        libraries[i] = dlopen(arguments[i], RTLD_NOW | (i > 1 && i == count - 1 ? RTLD_GLOBAL : RTLD_LOCAL));
    for (int i = 1; i < count; i++) {
        int (*threads_seen)(void) = libraries[i] ? (int (*)(void))dlsym(libraries[i], "threads_seen") : NULL;
        printf("%d\n", threads_seen ? threads_seen() : -1);
    }
    return 0;
}
