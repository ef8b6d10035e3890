/* caliper-rs: annotations for C and C++, under the names of LLNL's Caliper. */
#ifndef CALI_RS_CALI_H
#define CALI_RS_CALI_H

#include <stddef.h>
#include <stdint.h>

#include "caliper-config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A region ends on the thread that began it, and before the one around it. Names are copied. */
void cali_begin_region(const char *name);
void cali_end_region(const char *name);
void cali_begin_phase(const char *name);
void cali_end_phase(const char *name);
void cali_begin_comm_region(const char *name);
void cali_end_comm_region(const char *name);

/* Metadata of the run. */
void cali_set_global_int_byname(const char *name, int value);
void cali_set_global_uint_byname(const char *name, uint64_t value);
void cali_set_global_double_byname(const char *name, double value);
void cali_set_global_string_byname(const char *name, const char *value);

/* The values of a nested attribute are regions, and those of a global one are metadata. */
typedef uint64_t cali_id_t;
#define CALI_INV_ID UINT64_MAX

typedef enum {
    CALI_TYPE_INT = 2,
    CALI_TYPE_UINT = 3,
    CALI_TYPE_STRING = 4,
    CALI_TYPE_DOUBLE = 6,
    CALI_TYPE_BOOL = 7
} cali_attr_type;

typedef enum {
    CALI_ATTR_DEFAULT = 0,
    CALI_ATTR_ASVALUE = 1,
    CALI_ATTR_NOMERGE = 2,
    CALI_ATTR_SCOPE_PROCESS = 12,
    CALI_ATTR_SCOPE_THREAD = 20,
    CALI_ATTR_SKIP_EVENTS = 64,
    CALI_ATTR_NESTED = 256,
    CALI_ATTR_GLOBAL = 512,
    CALI_ATTR_UNALIGNED = 1024
} cali_attr_properties;

cali_id_t cali_create_attribute(const char *name, cali_attr_type type, int properties);
cali_id_t cali_find_attribute(const char *name);
cali_id_t cali_make_loop_iteration_attribute(const char *loop);

void cali_begin(cali_id_t attribute);
void cali_begin_int(cali_id_t attribute, int value);
void cali_begin_double(cali_id_t attribute, double value);
void cali_begin_string(cali_id_t attribute, const char *value);
void cali_set_int(cali_id_t attribute, int value);
void cali_set_double(cali_id_t attribute, double value);
void cali_set_string(cali_id_t attribute, const char *value);
void cali_end(cali_id_t attribute);

void cali_begin_byname(const char *attribute);
void cali_begin_int_byname(const char *attribute, int value);
void cali_begin_double_byname(const char *attribute, double value);
void cali_begin_string_byname(const char *attribute, const char *value);
void cali_set_int_byname(const char *attribute, int value);
void cali_set_double_byname(const char *attribute, double value);
void cali_set_string_byname(const char *attribute, const char *value);
void cali_end_byname(const char *attribute);

/* The library starts when it is loaded, so no program needs the first two. */
void cali_init(void);
int cali_is_initialized(void);
const char *cali_caliper_version(void);

/* These only warn that Caliper's variable has no effect here. */
void cali_config_set(const char *variable, const char *value);
void cali_config_preset(const char *variable, const char *value);

/* What the macros use. A site lets the library look a constant name up only once. */
typedef struct {
    const char *file;
    unsigned line;
    unsigned is_constant;
    void *known;
} cali_rs_site;

typedef const struct cali_rs_name *cali_rs_region;

#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__) && defined(__x86_64__) &&            \
    !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER) && !defined(__CUDACC__)
#define CALI_RS_HOT __attribute__((noplt))
#else
#define CALI_RS_HOT
#endif

CALI_RS_HOT cali_rs_region cali_rs_begin_at(cali_rs_site *site, const char *name);
CALI_RS_HOT void cali_rs_end_at(cali_rs_site *site, const char *name);
CALI_RS_HOT cali_rs_region cali_rs_begin(const char *name);
CALI_RS_HOT void cali_rs_end(cali_rs_region region);
void cali_rs_begin_iteration(cali_rs_region loop, int64_t index);
void cali_rs_end_iteration(cali_rs_region loop);

#ifdef __cplusplus
}
#endif

/* A C compiler may take an unknown function for granted. With these it fails, as for C++. */
#define cali_activate_channel (not_in_caliper_rs)
#define cali_attribute_name (not_in_caliper_rs)
#define cali_attribute_properties (not_in_caliper_rs)
#define cali_attribute_type (not_in_caliper_rs)
#define cali_channel_flush (not_in_caliper_rs)
#define cali_channel_is_active (not_in_caliper_rs)
#define cali_channel_pull_snapshot (not_in_caliper_rs)
#define cali_channel_push_snapshot (not_in_caliper_rs)
#define cali_config_allow_read_env (not_in_caliper_rs)
#define cali_create_attribute_with_metadata (not_in_caliper_rs)
#define cali_create_channel (not_in_caliper_rs)
#define cali_deactivate_channel (not_in_caliper_rs)
#define cali_delete_channel (not_in_caliper_rs)
#define cali_flush (not_in_caliper_rs)
#define cali_get (not_in_caliper_rs)
#define cali_get_current_region_or (not_in_caliper_rs)
#define cali_push_snapshot (not_in_caliper_rs)
#define cali_set (not_in_caliper_rs)

#include "cali_macros.h"

#ifdef __cplusplus
/* Caliper's header brings these, and programs have come to rely on that. */
#include <iostream>
#include <map>
#include <string>

#include "Annotation.h"
#endif

#endif
