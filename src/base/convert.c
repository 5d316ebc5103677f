#include "base/convert.h"

#include <math.h>
#include <string.h>

#include "base/support.h"

/* Holds every value of every real type exactly. */
typedef long double exact_t;

enum { CHUNK = 256 };

/* The real types, and for the integers their range. */
#define INTEGERS(X)                                                                                \
    X(WEIR_I8, int8_t, INT8_MIN, INT8_MAX)                                                         \
    X(WEIR_I16, int16_t, INT16_MIN, INT16_MAX)                                                     \
    X(WEIR_I32, int32_t, INT32_MIN, INT32_MAX)                                                     \
    X(WEIR_I64, int64_t, INT64_MIN, INT64_MAX)                                                     \
    X(WEIR_U8, uint8_t, 0, UINT8_MAX)                                                              \
    X(WEIR_U16, uint16_t, 0, UINT16_MAX)                                                           \
    X(WEIR_U32, uint32_t, 0, UINT32_MAX)                                                           \
    X(WEIR_U64, uint64_t, 0, UINT64_MAX)
#define FLOATS(X) X(WEIR_F32, float, , ) X(WEIR_F64, double, , )

static bool is_real(weir_type_t type)
{
    return type >= WEIR_I8 && type <= WEIR_F64;
}

static bool is_complex(weir_type_t type)
{
    return type == WEIR_C64 || type == WEIR_C128;
}

bool convert_is_possible(weir_type_t from, weir_type_t to)
{
    return from == to || (is_real(from) && is_real(to)) ||
           ((is_real(from) || is_complex(from)) && is_complex(to));
}

static char *element(row_t row, uint64_t index)
{
    return row.data + (int64_t)index * row.stride;
}

static void load(exact_t *values, row_t from, uint64_t count)
{
#define LOAD(name, type, least, most)                                                              \
    case name:                                                                                     \
        for (uint64_t i = 0; i < count; i++) {                                                     \
            type value;                                                                            \
            memcpy(&value, element(from, i), sizeof value);                                        \
            values[i] = value;                                                                     \
        }                                                                                          \
        break;
    switch (from.type) {
        INTEGERS(LOAD)
        FLOATS(LOAD)
    default:
        memset(values, 0, count * sizeof *values);
    }
}

/* Returns how many fitted. */
static uint64_t store(row_t to, const exact_t *values, uint64_t count)
{
#define STORE_INTEGER(name, type, least, most)                                                     \
    case name:                                                                                     \
        for (; i < count && values[i] >= (least) && values[i] <= (most) &&                         \
               (type)values[i] == values[i];                                                       \
             i++)                                                                                  \
            memcpy(element(to, i), &(type){(type)values[i]}, sizeof(type));                        \
        break;
#define STORE_FLOAT(name, type, least, most)                                                       \
    case name:                                                                                     \
        for (; i < count && (!isinf((type)values[i]) || isinf(values[i])); i++)                    \
            memcpy(element(to, i), &(type){(type)values[i]}, sizeof(type));                        \
        break;
    uint64_t i = 0;
    switch (to.type) {
        INTEGERS(STORE_INTEGER)
        FLOATS(STORE_FLOAT)
    default:
        break;
    }
    return i;
}

/* A row of no type reads as zeros. */
static weir_status_t convert_reals(row_t to, row_t from, uint64_t count)
{
    exact_t values[CHUNK];
    for (uint64_t done = 0; done < count; done += CHUNK) {
        uint64_t length = MIN(count - done, CHUNK);
        load(values, (row_t){element(from, done), from.stride, from.type}, length);
        uint64_t stored = store((row_t){element(to, done), to.stride, to.type}, values, length);
        if (stored < length)
            return fail(WEIR_INVALID, "the value %.20Lg does not fit in %s; read it as %s",
                        values[stored], weir_type_name(to.type), weir_type_name(from.type));
    }
    return WEIR_OK;
}

/* Part 0 is the real one, and part 1 the imaginary. */
static row_t part_of(row_t row, size_t part)
{
    if (!is_complex(row.type))
        return (row_t){row.data, row.stride, part == 0 ? row.type : 0};
    weir_type_t type = row.type == WEIR_C64 ? WEIR_F32 : WEIR_F64;
    return (row_t){row.data + part * weir_type_size(type), row.stride, type};
}

/* Inlined with a constant `size`, each copy becomes one move. */
static inline void copy_elements(row_t to, row_t from, uint64_t count, size_t size)
{
    for (uint64_t i = 0; i < count; i++)
        memcpy(element(to, i), element(from, i), size);
}

weir_status_t convert_row(row_t to, row_t from, uint64_t count)
{
    if (to.type != from.type) {
        TRY(convert_reals(part_of(to, 0), part_of(from, 0), count));
        return is_complex(to.type) ? convert_reals(part_of(to, 1), part_of(from, 1), count)
                                   : WEIR_OK;
    }
    size_t size = weir_type_size(to.type);
    if (to.stride == (int64_t)size && from.stride == (int64_t)size)
        memcpy(to.data, from.data, count * size);
    else if (size == sizeof(double))
        copy_elements(to, from, count, sizeof(double));
    else if (size == sizeof(float))
        copy_elements(to, from, count, sizeof(float));
    else
        copy_elements(to, from, count, size);
    return WEIR_OK;
}
