/* caliper-rs: the macros that mark regions and loops. */
#ifndef CALI_RS_MACROS_H
#define CALI_RS_MACROS_H

#include "cali.h"

#define CALI_RS_JOIN_NOW(first, second) first##second
#define CALI_RS_JOIN(first, second) CALI_RS_JOIN_NOW(first, second)

#ifdef __GNUC__
#define CALI_RS_SITE(is_constant)                                                                  \
    __extension__({                                                                                \
        static cali_rs_site cali_rs_here = {__FILE__, __LINE__, is_constant, NULL};                \
        &cali_rs_here;                                                                             \
    })
#define CALI_RS_BEGIN(name, is_constant) cali_rs_begin_at(CALI_RS_SITE(is_constant), name)
#define CALI_RS_END(name, is_constant) cali_rs_end_at(CALI_RS_SITE(is_constant), name)
#define CALI_RS_MAY_BE_UNUSED __attribute__((unused))
#else
#define CALI_RS_BEGIN(name, is_constant) cali_rs_begin(name)
#define CALI_RS_END(name, is_constant) cali_end_region(name)
#define CALI_RS_MAY_BE_UNUSED
#endif

#define CALI_RS_BEGIN_NAMED(name) CALI_RS_BEGIN(name, __builtin_constant_p(name))

#define CALI_MARK_BEGIN(name) ((void)CALI_RS_BEGIN_NAMED(name))
#define CALI_MARK_END(name) CALI_RS_END(name, __builtin_constant_p(name))
#define CALI_MARK_PHASE_BEGIN(name) CALI_MARK_BEGIN(name)
#define CALI_MARK_PHASE_END(name) CALI_MARK_END(name)
#define CALI_MARK_COMM_REGION_BEGIN(name) CALI_MARK_BEGIN(name)
#define CALI_MARK_COMM_REGION_END(name) CALI_MARK_END(name)
#define CALI_MARK_FUNCTION_BEGIN ((void)CALI_RS_BEGIN(__func__, 1))
#define CALI_MARK_FUNCTION_END CALI_RS_END(__func__, 1)

/* No block is put around the statement, since it may declare a variable. */
#define CALI_WRAP_STATEMENT(name, statement)                                                       \
    CALI_MARK_BEGIN(name);                                                                         \
    statement;                                                                                     \
    CALI_MARK_END(name)

/* A loop is a region. Its iterations are timed for loop-report and per_iteration. */
#define CALI_MARK_LOOP_BEGIN(id, name)                                                             \
    CALI_RS_MAY_BE_UNUSED cali_rs_region cali_rs_loop_##id = CALI_RS_BEGIN_NAMED(name)
#define CALI_MARK_LOOP_END(id) cali_rs_end(cali_rs_loop_##id)
#define CALI_MARK_ITERATION_BEGIN(id, index)                                                       \
    cali_rs_begin_iteration(cali_rs_loop_##id, (int64_t)(index))
#define CALI_MARK_ITERATION_END(id) cali_rs_end_iteration(cali_rs_loop_##id)

#ifdef __cplusplus
/* These end with their block. */
#define CALI_CXX_MARK_FUNCTION const ::cali::Function cali_rs_function(CALI_RS_BEGIN(__func__, 1))
#define CALI_CXX_MARK_SCOPE(name)                                                                  \
    const ::cali::ScopeAnnotation CALI_RS_JOIN(cali_rs_scope_, __LINE__)(CALI_RS_BEGIN_NAMED(name))
#define CALI_CXX_MARK_LOOP_BEGIN(id, name) ::cali::Loop cali_rs_loop_##id(CALI_RS_BEGIN_NAMED(name))
#define CALI_CXX_MARK_LOOP_END(id) cali_rs_loop_##id.end()
#define CALI_CXX_MARK_LOOP_ITERATION(id, index)                                                    \
    const ::cali::Loop::Iteration cali_rs_iteration_##id(                                          \
        cali_rs_loop_##id.iteration(static_cast<int64_t>(index)))
#endif

#endif
