/* Links to other files. Weir lists none. */
#ifndef WEIR_ADIOS_LINK_H
#define WEIR_ADIOS_LINK_H

enum ADIOS_LINK_TYPE { LINK_VAR = 1, LINK_IMAGE };

typedef struct {
    int id;
    char *name;
    int nrefs;
    enum ADIOS_LINK_TYPE *type;
    char **ref_names, **ref_files;
} ADIOS_LINK;

#endif
