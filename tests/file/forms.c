#include "forms.h"

#include <math.h>

#include "base/plugin.h"

enum { COUNT = 2 * 3 * 5 * 9 };

#define TOLERANCE 0.25

static const weir_box_t tiled = {4, {2, 3, 5, 9}, {0}, {2, 3, 5, 9}};
static const weir_box_t flat = {1, {COUNT}, {0}, {COUNT}};

static const struct {
    const char *name;
    weir_type_t type;
    const weir_box_t *box;
} forms[] = {
    {"none", WEIR_I16, &tiled},    {"zlib", WEIR_I32, &tiled},      {"zstd", WEIR_I64, &flat},
    {"lz4", WEIR_I32, &tiled},     {"noshuffle", WEIR_I64, &tiled}, {"zfp_tiled", WEIR_F32, &tiled},
    {"zfp_flat", WEIR_F64, &flat},
};

void need_zfp(void)
{
    if (!plugin_exists("codec", "zfp"))
        skip_without("libzfp-dev");
}

/* A floating element is its own index, but for two NaNs. An integer one is a third of it. */
static double value_at(weir_type_t type, int index)
{
    int third = index / 3;
    return type < WEIR_F32 ? third : index == 10 || index == 11 ? NAN : (double)index;
}

void write_forms(const char *path)
{
    char location[256];
    snprintf(location, sizeof location,
             "%s?tile=2x4x8&codec=zlib=zlib|zstd=zstd|lz4=lz4|noshuffle=lz4:noshuffle|zfp_*=zfp:%g",
             path, TOLERANCE);
    weir_writer_t *writer = series_open(&(series_t){.location = location});
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        weir_type_t type = forms[i].type;
        void *data;
        REQUIRE_OK(weir_reserve(writer, forms[i].name, type, forms[i].box, &data));
        for (int k = 0; k < COUNT; k++) {
            double value = value_at(type, k);
            if (type == WEIR_I16)
                ((int16_t *)data)[k] = (int16_t)value;
            else if (type == WEIR_I32)
                ((int32_t *)data)[k] = (int32_t)value;
            else if (type == WEIR_I64)
                ((int64_t *)data)[k] = (int64_t)value;
            else if (type == WEIR_F32)
                ((float *)data)[k] = (float)value;
            else
                ((double *)data)[k] = value;
        }
    }
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

weir_status_t check_forms(const char *path)
{
    weir_reader_t *reader = open_reader(path);
    weir_status_t status = weir_next_step(reader, 0);
    for (size_t i = 0; i < COUNT_OF(forms) && status == WEIR_OK; i++) {
        double values[COUNT];
        status = weir_read(reader, forms[i].name, WEIR_F64, NULL, values, sizeof values);
        for (int k = 0; k < COUNT && status == WEIR_OK; k++) {
            double expected = value_at(forms[i].type, k);
            REQUIRE(isnan(expected) ? isnan(values[k]) : fabs(values[k] - expected) < TOLERANCE);
        }
    }
    weir_reader_close(reader);
    return status;
}
