/* The numbers, names and types of ADIOS's BP format, versions 1 to 3. */
#ifndef WEIR_BP_FORMAT_H
#define WEIR_BP_FORMAT_H

#include <string.h>

#include <weir/engine.h>

#include "base/support.h"

enum {
    BP_BYTE = 0,
    BP_LONG_DOUBLE = 7,
    BP_STRING = 9,
    BP_COMPLEX = 10,
    BP_DOUBLE_COMPLEX = 11,
    BP_STRING_LIST = 12
};

/* ADIOS reads the length of a value as a signed 16-bit number. */
enum { BP_LONGEST_TEXT = INT16_MAX };

#define BP_NO_SUBFILE UINT32_MAX
#define BP_JOINED (UINT64_MAX - 1)    /* as a global dimension */
#define BP_OWN_VALUE (UINT64_MAX - 2) /* likewise, in ADIOS2: one value from each process */

/* ADIOS hides the attributes whose path holds this. */
#define BP_HIDDEN "__adios__"
/* Weir's own, which say what BP cannot. The last three are paths, for the name of what is meant. */
#define BP_HINTS "/" BP_HIDDEN "/weir"
#define BP_HINT_FORMAT "format"
#define BP_HINT_TIME "time"
#define BP_HINT_AXIS "axis"
#define BP_HINT_LEG "leg"
#define BP_HINT_REMARK "remark"
#define BP_HINT_DIMENSIONS BP_HINTS "/dimensions"
#define BP_HINT_VARIABLE BP_HINTS "/variable"
#define BP_HINT_ATTRIBUTE BP_HINTS "/attribute"
enum { BP_HINTS_VERSION = 1 };
/* The bits of the last two. Text that is too long for BP's strings is stored as bytes: a variable's
 * alone, and an attribute's with a zero byte after each string. */
enum { BP_IS_CONSTANT = 1, BP_IS_CHARACTERS = 2, BP_IS_TEXT = 4, BP_IS_TEXT_LIST = 8 };

/* How a file is written. */
typedef struct bp_dialect {
    uint8_t version;
    bool swapped; /* it is big-endian */
    bool has_subfiles;
} bp_dialect_t;

typedef struct bp_in {
    weir_cursor_t cursor;
    bp_dialect_t dialect;
} bp_in_t;

static inline bp_in_t bp_in(weir_bytes_t bytes, bp_dialect_t dialect)
{
    return (bp_in_t){weir_cursor(bytes.data, bytes.size), dialect};
}

/* weir_cursor_raw(), with no call where it succeeds: an index is millions of small fields. */
static inline const void *bp_raw(bp_in_t *in, uint64_t size)
{
    weir_cursor_t *cursor = &in->cursor;
    if (cursor->failed || !size || size > cursor->left)
        return weir_cursor_raw(cursor, size);
    cursor->left -= size;
    return (cursor->next += size) - size;
}

static inline weir_bytes_t bp_take(bp_in_t *in, uint64_t size)
{
    const void *data = bp_raw(in, size);
    return (weir_bytes_t){data, data ? size : 0};
}

/* What has been read since the cursor was at `start`. */
static inline weir_bytes_t bp_since(const bp_in_t *in, const unsigned char *start)
{
    return (weir_bytes_t){start, in->cursor.failed ? 0 : (size_t)(in->cursor.next - start)};
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t bp_number(bp_in_t *in, size_t size)
{
    uint64_t value = 0;
    const void *data = bp_raw(in, size);
    if (data)
        memcpy(&value, data, size);
    return in->dialect.swapped ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

/* The number of a variable or attribute, or a count of them. */
static inline uint32_t bp_id(bp_in_t *in)
{
    return (uint32_t)(in->dialect.version > 1 ? bp_number(in, 4) : bp_number(in, 2));
}

static inline weir_bytes_t bp_text(bp_in_t *in)
{
    return bp_take(in, bp_number(in, 2));
}

static inline void bp_put(weir_buffer_t *out, uint64_t value, size_t size)
{
    weir_buffer_raw(out, &value, size);
}

void bp_put_text(weir_buffer_t *out, const char *text);

/* Replaces the number at offset `at`. */
void bp_patch(weir_buffer_t *out, size_t at, uint64_t value, size_t size);

/* 0 if Weir has no such type. */
weir_type_t bp_weir_type(uint8_t type);
uint8_t bp_type_of(weir_type_t type);

/* 0 for text, and for a number that is no type. */
size_t bp_type_size(uint8_t type);

static inline bool bp_is_complex(uint8_t type)
{
    return type == BP_COMPLEX || type == BP_DOUBLE_COMPLEX;
}

/* Whether it is a string, and some block of it is too long for BP's. */
bool bp_is_long_text(const weir_variable_t *variable);

/* Turns big-endian elements around. */
void bp_swap(void *data, size_t bytes, weir_type_t type);

static inline int bp_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The order in which parts and blocks lie: by subfile, and then by offset. */
static inline int bp_compare_places(uint32_t subfile, uint64_t offset, uint32_t other_subfile,
                                    uint64_t other_offset)
{
    return subfile != other_subfile ? bp_compare(subfile, other_subfile)
                                    : bp_compare(offset, other_offset);
}

#endif
