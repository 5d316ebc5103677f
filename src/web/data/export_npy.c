/* NumPy's .npy, version 1.0. */
#include "web/data/export.h"

static weir_status_t begin(export_t *export, weir_buffer_t *out)
{
    weir_type_t type = export->type;
    const region_t *region = &export->region;
    const char *kind = type <= WEIR_I64   ? "i"
                       : type <= WEIR_U64 ? "u"
                       : type <= WEIR_F64 ? "f"
                                          : "c";
    size_t start = out->size;
    put_bytes(out, "\x93NUMPY\1\0\0\0", 10);
    buffer_print(out, "{'descr': '<%s%zu', 'fortran_order': False, 'shape': (", kind,
                 weir_type_size(type));
    if (export->has_step_axis)
        buffer_print(out, "%" PRIu64 ",", export->step_count);
    for (int k = 0; k < region->kept_count; k++)
        buffer_print(out, "%" PRIu64 ",", region->box.count[region->kept[k]]);
    buffer_print(out, ")}");
    buffer_print(out, "%*s\n", (int)(63 - (out->size - start) % 64), "");
    TRY(weir_buffer_status(out));
    size_t length = out->size - start - 10;
    out->data[start + 8] = length & 0xFF;
    out->data[start + 9] = (unsigned char)(length >> 8);
    return WEIR_OK;
}

static weir_status_t put_slab(export_t *export, const region_t *slab, const void *data,
                              weir_buffer_t *out)
{
    weir_buffer_raw(out, data, region_volume(slab) * weir_type_size(export->type));
    return WEIR_OK;
}

const export_format_t npy_format = {"npy", "npy", "application/octet-stream", begin,
                                    .slab = put_slab};
