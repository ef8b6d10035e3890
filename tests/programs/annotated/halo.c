#include <caliper/cali.h>

void relax(void);

void halo(void) {
    CALI_MARK_FUNCTION_BEGIN;
    CALI_MARK_LOOP_BEGIN(sides, "sides");
    for (int side = 0; side < 2; side++) {
        CALI_MARK_ITERATION_BEGIN(sides, side);
        relax();
        CALI_MARK_ITERATION_END(sides);
    }
    CALI_MARK_LOOP_END(sides);
    CALI_MARK_FUNCTION_END;
}
