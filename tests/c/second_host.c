// Preloaded: gives a process the name of another host.
#include <stdio.h>
#include <unistd.h>

int gethostname(char *name, size_t room) {
    snprintf(name, room, "second");
    return 0;
}
