/* The catalog functions of weir_host_t, which <weir/engine.h> describes. */
#ifndef WEIR_ARRAY_CATALOG_H
#define WEIR_ARRAY_CATALOG_H

#include <weir/engine.h>

weir_status_t catalog_open(weir_catalog_t **catalog);
void catalog_close(weir_catalog_t *catalog);
weir_status_t catalog_block(weir_catalog_t *catalog, const char *name, weir_type_t type,
                            const weir_box_t *box, uint64_t bytes, bool constant);
weir_status_t catalog_attribute(weir_catalog_t *catalog, const char *variable,
                                const weir_attribute_t *attribute);
weir_status_t catalog_dimensions(weir_catalog_t *catalog, const char *variable, int ndim,
                                 const char *const *names);
weir_status_t catalog_encode(weir_catalog_t *catalog, weir_record_t *record);
weir_status_t catalog_decode(weir_catalog_t *catalog, const weir_record_t *record,
                             const weir_step_t **step);
weir_status_t catalog_pieces(weir_catalog_t *catalog, const weir_variable_t *variable,
                             const uint64_t *start, const uint64_t *count,
                             const weir_piece_t **pieces, size_t *piece_count);

#endif
