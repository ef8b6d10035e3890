/* Does little but allocate, write or lock, as its argument says. calls.py runs it. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct node {
    struct node *left, *right;
};

static struct node *grow(int depth) {
    struct node *node = malloc(sizeof *node + 8 * (depth % 8));
    node->left = depth ? grow(depth - 1) : NULL;
    node->right = depth ? grow(depth - 1) : NULL;
    return node;
}

static void fell(struct node *node) {
    if (node) {
        fell(node->left);
        fell(node->right);
        free(node);
    }
}

int main(int count, char **words) {
    long calls = atol(words[2]);
    if (!strcmp(words[1], "heap"))
        for (long done = 0; done < calls; done += 1 << 11)
            fell(grow(10));
    if (!strcmp(words[1], "io"))
        for (int file = open("/dev/null", O_WRONLY); calls--;)
            if (write(file, "x", 1) != 1)
                return 1;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!strcmp(words[1], "locks"))
        while (calls--) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
}
