/* Allocates, reads, writes and waits in amounts that the tests know. The argument names the case. */
#include <assert.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MB = 1000000 };
static void *volatile kept[10];

void keep(void) {
    for (int at = 0; at < 10; at++)
        kept[at] = calloc(1, MB);
}

void spike(void) {
    void *volatile block = malloc(50 * MB);
    free(block);
}

void churn(void) {
    for (int at = 0; at < 1000000; at++) {
        void *volatile block = malloc(48);
        free(block);
    }
}

void *produce(void *unused) { return malloc(5 * MB); }

/* The program may use every byte that the allocator admits to. */
void grow(void) {
    char *block = NULL;
    for (size_t size = 100000; size <= 400000; size += 100000) {
        block = realloc(block, size);
        assert(size == 100000 || block[size - 100001] == 7);
        memset(block, 7, malloc_usable_size(block));
    }
    free(block);
    assert(!posix_memalign((void **)&block, 4096, 70000) && (uintptr_t)block % 4096 == 0);
    free(block);
}

void heap(void) {
    pthread_t thread;
    void *handed;
    keep();
    pthread_create(&thread, NULL, produce, NULL);
    pthread_join(thread, &handed);
    spike();
    free(handed);
    grow();
    churn();
}

void hoard(void) { kept[0] = memset(malloc(40 * MB), 1, 40 * MB); }

void dribble(void) {
    int file = open("log.txt", O_WRONLY | O_CREAT, 0600);
    for (int at = 0; at < 5000; at++)
        assert(write(file, "1234567\n", 8) == 8);
    close(file);
}

void save(void) {
    FILE *file = fopen("mesh.txt", "w");
    for (int at = 0; at < 100000; at++)
        fprintf(file, "%9d\n", at);
    fclose(file);
}

void load(void) {
    FILE *file = fopen("mesh.txt", "r");
    for (int at = 0, number; at < 100000; at++)
        assert(fscanf(file, "%d", &number) == 1 && number == at);
    fclose(file);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void *contend(void *unused) {
    pthread_mutex_lock(&mutex); /* contended */
    pthread_mutex_unlock(&mutex);
    return NULL;
}

void nap(void) { usleep(300000); }

void locks(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, contend, NULL);
    /* glibc marks a mutex on which a thread is about to sleep. */
    while (*(volatile int *)&mutex != 2)
        ;
    nap();
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

int main(int count, char **words) {
    if (!strcmp(words[1], "heap"))
        heap();
    if (!strcmp(words[1], "locks"))
        locks();
    if (!strcmp(words[1], "io")) {
        dribble();
        save();
        load();
    }
    if (!strcmp(words[1], "hoard")) {
        hoard();
        while (access("stop", F_OK))
            usleep(10000);
        raise(SIGKILL);
    }
}
