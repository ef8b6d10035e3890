/* caliper-rs: lets a program choose what is recorded, in the grammar of CALI_CONFIG. */
#ifndef CALI_RS_MANAGER_H
#define CALI_RS_MANAGER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *addr;
} cali_ConfigManager;

typedef struct {
    void *addr;
    int idtor;
} cali_SHROUD_capsule_data;

/* A string from the library, in addr.ccharp. Free it with cali_SHROUD_memory_destructor(&it.cxx). */
typedef struct {
    cali_SHROUD_capsule_data cxx;
    union {
        const void *base;
        const char *ccharp;
    } addr;
    int type;
    size_t elem_len;
    size_t size;
    int rank;
    long shape[7];
} cali_SHROUD_array;

void cali_SHROUD_memory_destructor(cali_SHROUD_capsule_data *string);

cali_ConfigManager *cali_ConfigManager_new(cali_ConfigManager *manager);
/* Writes what has not been flushed. */
void cali_ConfigManager_delete(cali_ConfigManager *manager);

/* A configuration with a mistake is left out, and sets the error. */
void cali_ConfigManager_add(cali_ConfigManager *manager, const char *config);
bool cali_ConfigManager_error(cali_ConfigManager *manager);
void cali_ConfigManager_error_msg_bufferify(cali_ConfigManager *manager, cali_SHROUD_array *message);

void cali_ConfigManager_set_default_parameter(cali_ConfigManager *manager, const char *option,
                                              const char *value);
void cali_ConfigManager_set_default_parameter_for_config(cali_ConfigManager *manager,
                                                         const char *recipe, const char *option,
                                                         const char *value);

/* The outputs cover the time from each start to the next stop. */
void cali_ConfigManager_start(cali_ConfigManager *manager);
void cali_ConfigManager_stop(cali_ConfigManager *manager);
/* Writes the outputs. In an MPI job that happens in MPI_Finalize, with the figures of this moment. */
void cali_ConfigManager_flush(cali_ConfigManager *manager);

/* What the C++ class uses. */
void cali_rs_check_config(const char *config, cali_SHROUD_array *mistake);
void cali_rs_list_recipes(cali_SHROUD_array *lines);

/* A C compiler may take an unknown function for granted. With these it fails, as for C++. */
#define cali_ConfigManager_add_config_spec (not_in_caliper_rs)
#define cali_ConfigManager_add_option_spec (not_in_caliper_rs)

#ifdef __cplusplus
}

#include "ConfigManager.h"
#endif

#endif
