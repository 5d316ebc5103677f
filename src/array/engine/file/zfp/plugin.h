/* What the file engine needs of zfp. It is a plugin, since libzfp brings an OpenMP runtime with it.
 */
#ifndef WEIR_FILE_ZFP_PLUGIN_H
#define WEIR_FILE_ZFP_PLUGIN_H

#include <weir/base.h>

typedef struct zfp_array {
    bool is_double;
    int ndim;          /* 1 to 3 */
    size_t extents[3]; /* the fastest first */
    double tolerance;
    void *data;
} zfp_array_t;

/* Each returns a stream's size, or 0 if it is out of memory. A stream has no header, and lies in
 * `room` bytes, at least bound(), that are aligned to 8. */
typedef struct zfp_plugin {
    size_t size; /* sizeof(zfp_plugin_t) */
    size_t (*bound)(const zfp_array_t *array);
    size_t (*encode)(const zfp_array_t *array, void *stream, size_t room);
    size_t (*decode)(const zfp_array_t *array, void *stream, size_t room);
} zfp_plugin_t;

WEIR_API const zfp_plugin_t *weir_zfp_plugin(void);

#endif
