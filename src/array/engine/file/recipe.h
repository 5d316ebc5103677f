/* The `codec` option: which variable is packed with what. */
#ifndef WEIR_FILE_RECIPE_H
#define WEIR_FILE_RECIPE_H

#include "array/engine/file/codec.h"

typedef struct recipe {
    const char *pattern; /* NULL: for the variables that no pattern matches */
    uint8_t codec;
    bool shuffle;
    effort_t effort;
} recipe_t;

typedef struct recipes {
    char *text;
    ARRAY_OF(recipe_t) list;
    bool lossy; /* some recipe is */
} recipes_t;

/* Reads "zstd:3|T=zfp:1e-3|wind_*=none". The recipes must be freed even after a failure. */
weir_status_t recipes_parse(const char *option, recipes_t *recipes);

/* Unless `may_lose`, an exact one stands in for a lossy one. */
const recipe_t *recipe_for(const recipes_t *recipes, const char *variable, bool may_lose);

void recipes_free(recipes_t *recipes);

#endif
