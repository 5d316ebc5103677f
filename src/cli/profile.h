/* The profiles of the runs that wrote a file, for people and as JSON. */
#ifndef WEIR_CLI_PROFILE_H
#define WEIR_CLI_PROFILE_H

#include <weir/array.h>

typedef struct profiles {
    const weir_profile_t *const *items;
    size_t count;
} profiles_t;

/* A line for each of the last few runs or, `in_full`, a table for each of them all. */
void print_profiles(profiles_t profiles, bool in_full);
void emit_profiles(profiles_t profiles);

#endif
