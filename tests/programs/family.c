/* Starts other processes and ends in several ways. The argument names the case. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"

#define FUNCTION __attribute__((noinline, noclone)) static

FUNCTION void before(void) { BUSY(0.2); }
FUNCTION void in_child(void) { BUSY(0.2); }
FUNCTION void after(void) { BUSY(0.2); }

FUNCTION void *last_thread(void *unused) {
    after();
    puts("last");
    return unused;
}

FUNCTION int overflow(volatile char *outer) {
    volatile char room[1024];
    room[0] = outer[0];
    return outer[0] == 1 ? 0 : overflow(room) + room[0];
}

int main(int count, char **words) {
    const char *name = words[count - 1];
    if (!strcmp(name, "started")) {
        after();
        return 0;
    }
    before();
    if (!strcmp(name, "fork")) {
        for (int child = 0; child < 3; child++)
            if (fork() == 0) {
                in_child();
                _exit(0);
            }
        while (wait(NULL) > 0) {}
    } else if (!strcmp(name, "exec")) {
        execl("/no/such/program", "none", NULL);
        execl(words[0], words[0], "1", "2", "3", "4", "5", "6", "started", NULL);
    } else if (!strcmp(name, "system")) {
        return system("dirname a/b; ./plain; basename a/b") != 0;
    } else if (!strcmp(name, "pthread_exit")) {
        pthread_t thread;
        pthread_create(&thread, NULL, last_thread, NULL);
        pthread_exit(NULL);
    } else if (!strcmp(name, "masked")) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        pthread_t thread;
        pthread_create(&thread, NULL, last_thread, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(name, "overflow")) {
        return overflow("");
    } else if (!strcmp(name, "rebuilt")) {
        unlink(words[0]);
    } else if (!strcmp(name, "killed")) {
        while (system("grep -qs . *.samples/*-$PPID-*.samples")) before();
        raise(SIGKILL);
    }
    return 0;
}
