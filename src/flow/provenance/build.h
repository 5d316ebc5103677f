/* How a program was built, as far as its file says. It is never run. */
#ifndef WEIR_FLOW_PROVENANCE_BUILD_H
#define WEIR_FLOW_PROVENANCE_BUILD_H

#include "flow/provenance/jsontext.h"

/* {"compilers", "libraries", "library_path", "build_id"} of a 64-bit little-endian ELF file, or a
 * script's {"interpreter"}. What cannot be read is left out. */
json_t *build_describe(const char *path);

#endif
