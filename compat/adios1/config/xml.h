/* Makes groups from an ADIOS 1 XML file. */
#ifndef WEIR_ADIOS1_CONFIG_XML_H
#define WEIR_ADIOS1_CONFIG_XML_H

#include "config/document.h"
#include "config/group.h"

typedef struct xml {
    const char *path;
    /* Is given each error and warning, as "PATH:LINE: text". */
    void (*tell)(const char *message, bool is_error, void *context);
    void *context;

    list_t groups;
    element_t *top;
    const element_t *config;
    int code; /* of the first error */
    size_t errors, warnings;
    list_t texts;
} xml_t;

/* Goes on past errors, to tell them all, and gives the first. */
int xml_load(xml_t *xml, weir_bytes_t bytes);
/* Reads the file too. With `tries_methods`, the engines judge the methods' parameters. */
int xml_load_file(xml_t *xml, bool tries_methods);
void xml_free(xml_t *xml);

/* An attribute without blanks around it, or NULL. It lasts until xml_free(). */
const char *xml_word(xml_t *xml, const element_t *element, const char *key);

/* ---- For the files that read the elements ---- */

/* Tells weir_last_error() unless `code` is 0. */
void xml_outcome(xml_t *xml, const element_t *element, int code);
void xml_warn(xml_t *xml, const element_t *element, const char *format, ...) WEIR_PRINTF(3, 4);
/* Warns of any attribute that is not among `keys`, which have a blank on each side. */
void xml_expect(xml_t *xml, const element_t *element, const char *keys);
int xml_require(xml_t *xml, const element_t *element, const char *key, const char **word);
int xml_number(xml_t *xml, const element_t *element, const char *key, double *number);
int xml_find_group(xml_t *xml, const element_t *element, const char *key, group_t **group);
/* Leaves *is_fortran as it is if the element names no host-language. */
int xml_language(xml_t *xml, const element_t *element, bool *is_fortran);

int xml_read_group(xml_t *xml, const element_t *element, bool is_fortran);
int xml_read_mesh(xml_t *xml, const element_t *element, group_t *group);
int xml_read_analysis(xml_t *xml, const element_t *element);

#endif
