/* Meshes, as a reader gets them. Text names a variable. */
#ifndef WEIR_ADIOS_SCHEMA_H
#define WEIR_ADIOS_SCHEMA_H

#include <stdint.h>

enum ADIOS_MESH_TYPE {
    ADIOS_MESH_UNIFORM = 1,
    ADIOS_MESH_STRUCTURED,
    ADIOS_MESH_RECTILINEAR,
    ADIOS_MESH_UNSTRUCTURED
};

enum ADIOS_CELL_TYPE {
    ADIOS_CELL_PT = 1,
    ADIOS_CELL_LINE,
    ADIOS_CELL_TRI,
    ADIOS_CELL_QUAD,
    ADIOS_CELL_HEX,
    ADIOS_CELL_PRI,
    ADIOS_CELL_TET,
    ADIOS_CELL_PYR
};

typedef struct {
    int num_dimensions;
    uint64_t *dimensions;
    double *origins, *spacings, *maximums;
} MESH_UNIFORM;

typedef struct {
    int use_single_var, num_dimensions;
    uint64_t *dimensions;
    char **coordinates;
} MESH_RECTILINEAR;

typedef struct {
    int use_single_var, num_dimensions;
    uint64_t *dimensions;
    int nspaces;
    char **points;
} MESH_STRUCTURED;

typedef struct {
    int nspaces;
    uint64_t npoints;
    int nvar_points;
    char **points;
    int ncsets; /* sets of cells, each with a count, a variable and a type */
    uint64_t *ccounts;
    char **cdata;
    enum ADIOS_CELL_TYPE *ctypes;
} MESH_UNSTRUCTURED;

typedef struct {
    int id;
    char *name;
    char *file_name; /* if set, adios_complete_meshinfo() gives the rest */
    int time_varying;
    enum ADIOS_MESH_TYPE type;
    union {
        MESH_UNIFORM *uniform;
        MESH_RECTILINEAR *rectilinear;
        MESH_STRUCTURED *structured;
        MESH_UNSTRUCTURED *unstructured;
    };
} ADIOS_MESH;

#endif
