/* Another tool of OMPT, which says that it was started. */
#include <stdio.h>

static int initialize(void *lookup, int device, void *data) {
    (void)lookup, (void)device, (void)data;
    return puts("the other tool runs") >= 0;
}

static void finalize(void *data) { (void)data; }

void *ompt_start_tool(unsigned version, const char *runtime) {
    static void *tool[3] = {(void *)initialize, (void *)finalize, NULL};
    (void)version, (void)runtime;
    return tool;
}
