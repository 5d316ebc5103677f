/* A group: what a program declares, in its XML or by calls, about the steps that it will write. */
#ifndef WEIR_ADIOS1_CONFIG_GROUP_H
#define WEIR_ADIOS1_CONFIG_GROUP_H

#include "config/types.h"

typedef struct group group_t;
typedef struct variable variable_t;

/* One number of a box, or the name of the scalar or attribute that gives it. */
typedef struct extent {
    char *name;
    uint64_t number;
    variable_t *scalar; /* what `name` was found to be */
} extent_t;

struct variable {
    group_t *group;
    char *name;   /* without its path */
    char *key;    /* with it, as first defined */
    char *stored; /* the same, after any adios_set_path() */
    type_t type;
    int ndim;                        /* leaves out the time index */
    extent_t *count, *shape, *start; /* in the program's order */
    int codec_level;                 /* of zlib; 0: no codec */
    char *breaks;                    /* of its histogram, joined by semicolons; or NULL */
    bool shares_name;                /* with a variable on another path */
    variable_t *first;               /* the first definition of this key, which holds the value */
    variable_t *next, *last;         /* the next definition; in the first, also the last */
    void *value;                     /* of a scalar, in the step being written */
};

typedef struct attribute {
    char *name, *stored;
    char *variable; /* whose value it takes in each step, or NULL */
    type_t type;
    size_t count;
    void *data; /* for text, pointers to it */
} attribute_t;

struct group {
    char *name, *time_index;
    bool is_fortran;
    enum ADIOS_STATISTICS_FLAG statistics;
    list_t variables, attributes, methods;
    map_t by_key, by_name, attribute_by_name;
    uint64_t aggregation_bytes; /* that a rank may write before a BP file is made whole */
    char *sync_group;           /* whose steps make it whole too, or NULL */
    uint64_t attribute_version;
    uint64_t storage_version; /* grows with each change of method or codec */
    int open_files;
};

/* The attribute that names a step's group, where the format has no groups of its own. */
#define GROUP_ATTRIBUTE "adios_group"

/* Adds a group to `groups`. */
int group_declare(list_t *groups, const char *name, const char *time_index,
                  enum ADIOS_STATISTICS_FLAG statistics, bool is_fortran, group_t **group);
/* `sync` may be NULL. */
void group_aggregate(group_t *group, uint64_t bytes, const group_t *sync);
group_t *group_find(const list_t *groups, const char *name);
void group_free(void *group);
char *path_join(const char *path, const char *name);

/* `count`, `shape` and `start` are lists with commas, whose names are looked up when needed. */
int variable_define(group_t *group, const char *name, const char *path, type_t type,
                    const char *count, const char *shape, const char *start, variable_t **variable);
/* By its full name, or by a bare one that no other variable has. */
int variable_find(const group_t *group, const char *name, variable_t **variable);
/* Fails if a dimension names nothing that could give it. */
int variable_check(variable_t *variable);
/* In C order, from the scalars written so far. */
int variable_box(variable_t *variable, weir_box_t *box);
/* *warning is NULL, or says what stands in for the transform. */
int variable_set_transform(variable_t *variable, const char *transform, const char **warning);
void variables_clear(group_t *group);

/* These replace an attribute of the same name. For adios_string, `values` is the text itself. */
int attribute_define(group_t *group, const char *name, const char *path, type_t type, size_t count,
                     const void *values);
/* From the text of one value, or else the name of a scalar. */
int attribute_parse(group_t *group, const char *name, const char *path, type_t type,
                    const char *value, const char *variable);
/* Gives them all another path. */
void attributes_move(group_t *group, const char *path);
void attributes_clear(group_t *group);

#endif
