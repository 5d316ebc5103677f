/* A reported attribute's value, as JSON. */
#ifndef WEIR_FLOW_PROVENANCE_ATTRIBUTE_H
#define WEIR_FLOW_PROVENANCE_ATTRIBUTE_H

#include "flow/provenance/follower.h"
#include "flow/provenance/jsontext.h"

/* Its text is without secrets. NULL if out of memory. */
json_t *attribute_value(const followed_attribute_t *attribute);

#endif
