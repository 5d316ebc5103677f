#include "config/types.h"

static const struct row {
    type_t type;
    weir_type_t weir;
    size_t size;
    const char *name;
    const char *spellings[5];
} rows[] = {
    {adios_byte, WEIR_I8, 1, "byte", {"integer*1", "char"}},
    {adios_short, WEIR_I16, 2, "short", {"integer*2"}},
    {adios_integer, WEIR_I32, 4, "integer", {"integer*4", "int"}},
    {adios_long, WEIR_I64, 8, "long long", {"integer*8", "long"}},
    {adios_unsigned_byte, WEIR_U8, 1, "unsigned byte", {"unsigned integer*1", "unsigned char"}},
    {adios_unsigned_short, WEIR_U16, 2, "unsigned short", {"unsigned integer*2"}},
    {adios_unsigned_integer,
     WEIR_U32,
     4,
     "unsigned integer",
     {"unsigned integer*4", "unsigned int"}},
    {adios_unsigned_long,
     WEIR_U64,
     8,
     "unsigned long long",
     {"unsigned integer*8", "unsigned long"}},
    {adios_real, WEIR_F32, 4, "real", {"real*4", "float", "unsigned real", "unsigned float"}},
    {adios_double, WEIR_F64, 8, "double", {"real*8", "long float", "double precision"}},
    {adios_long_double, 0, 16, "long double", {"real*16"}},
    {adios_complex, WEIR_C64, 8, "complex", {"complex*8"}},
    {adios_double_complex, WEIR_C128, 16, "double complex", {"complex*16"}},
    {adios_string, WEIR_STRING, 1, "string", {NULL}},
    {adios_string_array, 0, sizeof(char *), "char*[]", {NULL}},
};

static const struct row *row_of(type_t type)
{
    static const struct row unknown = {adios_unknown, 0, 0, "(unknown)", {NULL}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].type == type)
            return &rows[i];
    return &unknown;
}

/* Letter case and blanks do not count. */
static bool spelt_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t\r\n");
        b += strspn(b, " ");
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

type_t type_named(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        bool matches = spelt_alike(text, rows[i].name);
        for (const char *const *spelling = rows[i].spellings; *spelling; spelling++)
            matches |= spelt_alike(text, *spelling);
        if (matches)
            return rows[i].type;
    }
    return adios_unknown;
}

const char *type_name(type_t type)
{
    return row_of(type)->name;
}

size_t type_size(type_t type)
{
    return row_of(type)->size;
}

weir_type_t type_to_weir(type_t type)
{
    return row_of(type)->weir;
}

type_t type_from_weir(weir_type_t type)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].weir == type)
            return rows[i].type;
    return adios_byte; /* WEIR_CHAR */
}

bool type_is_integer(type_t type)
{
    return type_to_weir(type) >= WEIR_I8 && type_to_weir(type) <= WEIR_U64;
}

#define EACH_NUMBER(DO)                                                                            \
    DO(adios_byte, int8_t)                                                                         \
    DO(adios_short, int16_t)                                                                       \
    DO(adios_integer, int32_t)                                                                     \
    DO(adios_long, int64_t)                                                                        \
    DO(adios_unsigned_byte, uint8_t)                                                               \
    DO(adios_unsigned_short, uint16_t)                                                             \
    DO(adios_unsigned_integer, uint32_t)                                                           \
    DO(adios_unsigned_long, uint64_t)                                                              \
    DO(adios_real, float)                                                                          \
    DO(adios_double, double)

long double number_at(type_t type, const void *data, size_t index)
{
#define LOAD(which, c_type)                                                                        \
    if (type == (which))                                                                           \
        return ((const c_type *)data)[index];
    EACH_NUMBER(LOAD)
    return 0;
}

void number_store(type_t type, void *element, long double value)
{
#define STORE(which, c_type)                                                                       \
    if (type == (which))                                                                           \
        *(c_type *)element = (c_type)value;
    EACH_NUMBER(STORE)
}
