#include <stdio.h>

#include "busy.h"

__attribute__((noinline)) void solve(void) { BUSY(0.3); }

int main(void) {
    solve();
    puts("solved");
    return 3;
}
