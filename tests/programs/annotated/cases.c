/* Runs the case that its argument names. It is also built as a library. */
#include <caliper/cali-manager.h>
#include <caliper/cali.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* One site for all names, even if the compiler inlines it with constants. */
static inline void visit(const char *name, int times) {
    while (times--) {
        CALI_MARK_BEGIN(name);
        CALI_MARK_END(name);
    }
}

static void mismatches(void) {
    for (int round = 0; round < 3; round++) {
        CALI_MARK_BEGIN("outer");
        CALI_MARK_BEGIN("forgotten");
        CALI_MARK_END("outer");
        CALI_MARK_END("stray");
        visit("later", 1);
    }
}

static void names(void) {
    char buffer[16];
    for (int round = 0; round < 6; round++) {
        /* One address, and texts that start with one another. */
        snprintf(buffer, sizeof buffer, "%.*s", 1 + round % 3, "abc");
        visit(buffer, 1);
    }
    visit("first", 1);
    visit("second", 2);
    visit("caf\xe9", 1);
    visit(NULL, 1);
}

static void *work(void *unused) {
    visit("work", 10);
    return unused;
}

static void threads(void) {
    pthread_t thread[3];
    for (int index = 0; index < 3; index++)
        pthread_create(&thread[index], NULL, work, NULL);
    for (int index = 0; index < 3; index++)
        pthread_join(thread[index], NULL);
}

static void managers(void) {
    cali_ConfigManager paused, unflushed;
    cali_ConfigManager_add(cali_ConfigManager_new(&paused), "runtime-profile(output=paused.json)");
    cali_ConfigManager_add(cali_ConfigManager_new(&unflushed), "runtime-profile(output=rest.json)");
    visit("before", 1);
    for (int round = 0; round < 2; round++) {
        cali_ConfigManager_start(&paused);
        visit("work", 3);
        cali_ConfigManager_stop(&paused);
        visit("work", 100);
        visit("between", 1);
    }
    cali_ConfigManager_flush(&paused);
    cali_ConfigManager_start(&unflushed);
    cali_ConfigManager_start(&paused);
    visit("work", 1);
    if (fork() == 0) {
        cali_ConfigManager_flush(&paused);
        _exit(0);
    }
    wait(NULL);
    cali_ConfigManager_flush(&paused);
    cali_ConfigManager_delete(&paused);
}

void call_back(void (*function)(void)) {
    CALI_MARK_FUNCTION_BEGIN;
    function();
    CALI_MARK_FUNCTION_END;
}

int main(int count, char **arguments) {
    const char *name = arguments[count - 1];
    CALI_MARK_FUNCTION_BEGIN;
    if (!strcmp(name, "mismatches"))
        mismatches();
    if (!strcmp(name, "names"))
        names();
    if (!strcmp(name, "threads"))
        threads();
    if (!strcmp(name, "managers"))
        managers();
    CALI_MARK_FUNCTION_END;
    return 0;
}
