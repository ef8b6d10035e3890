/* Exports the names of a Python of version VERSION, with a runtime whose pointers lead astray. */
#include "../busy.h"

const unsigned long Py_Version = VERSION;
void *_PyRuntime[128];

void PyEval_EvalFrameEx(void) {}
void PyGILState_GetThisThreadState(void) {}
__attribute__((noinline)) void _PyEval_EvalFrameDefault(void) { BUSY(0.2); }

int main(void) {
    for (int at = 0; at < 128; at++)
        _PyRuntime[at] = at == 19 ? (void *)8 : _PyRuntime;
    _PyEval_EvalFrameDefault();
    return 0;
}
