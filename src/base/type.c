#include <weir/base.h>

typedef struct type_traits {
    const char *name;
    size_t size;
} type_traits_t;

static const type_traits_t *traits(weir_type_t type)
{
    static const type_traits_t table[] = {
        {"unknown", 0},
        [WEIR_I8] = {"int8", 1},
        [WEIR_I16] = {"int16", 2},
        [WEIR_I32] = {"int32", 4},
        [WEIR_I64] = {"int64", 8},
        [WEIR_U8] = {"uint8", 1},
        [WEIR_U16] = {"uint16", 2},
        [WEIR_U32] = {"uint32", 4},
        [WEIR_U64] = {"uint64", 8},
        [WEIR_F32] = {"float32", 4},
        [WEIR_F64] = {"float64", 8},
        [WEIR_C64] = {"complex64", 8},
        [WEIR_C128] = {"complex128", 16},
        [WEIR_STRING] = {"string", 1},
        [WEIR_CHAR] = {"char", 1},
    };
    return &table[(size_t)type < sizeof table / sizeof *table ? (size_t)type : 0];
}

size_t weir_type_size(weir_type_t type)
{
    return traits(type)->size;
}

const char *weir_type_name(weir_type_t type)
{
    return traits(type)->name;
}
