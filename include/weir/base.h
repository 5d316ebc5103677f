/* What every layer of Weir shares: statuses, element types, groups of ranks, option tables, and a
 * small encoder. */
#ifndef WEIR_BASE_H
#define WEIR_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_API __attribute__((visibility("default")))
#define WEIR_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* A pointer to options with their size set, valid for the call that it is passed to. C++ takes the
 * fields only in the order declared. */
#ifdef __cplusplus
#define WEIR_SIZED(type, ...) (&static_cast<const type &>(type{.size = sizeof(type), __VA_ARGS__}))
#else
#define WEIR_SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#endif

#define WEIR_VERSION "1.0.0"

/* The version of the library that is loaded, which may be later than WEIR_VERSION. */
WEIR_API const char *weir_version(void);

/* Waits are in seconds. 0 polls, and WEIR_FOREVER (or any negative number) has no limit. */
#define WEIR_FOREVER (-1.0)

/* Bytes that belong to someone else. */
typedef struct weir_bytes {
    const void *data;
    size_t size;
} weir_bytes_t;

/* ---- Statuses ---- */

typedef enum weir_status {
    WEIR_OK = 0,
    WEIR_END = 1,          /* the writer closed, and every step has been read */
    WEIR_TIMEOUT = 2,      /* the wait ran out; the call may be repeated */
    WEIR_PEER_LOST = 3,    /* the other side died, or fell silent */
    WEIR_CORRUPT = 4,      /* bytes from a file or a peer are damaged */
    WEIR_NOT_FOUND = 5,    /* no such file, variable, step, region or key */
    WEIR_FULL = 6,         /* a budget, buffer, disk or quota is too small */
    WEIR_INVALID = 7,      /* a wrong argument or setting, or a call out of order */
    WEIR_IO = 8,           /* the operating system reported another failure */
    WEIR_NO_MEMORY = 9,    /* an allocation failed */
    WEIR_UNSUPPORTED = 10, /* not installed, or beyond this engine or transport */
    WEIR_BUSY = 11,        /* another writer or listener has it */
    WEIR_DENIED = 12,      /* a wrong secret, a refused connection, or no permission */
    WEIR_CANCELLED = 13    /* the caller withdrew the request */
} weir_status_t;

/* The name of the constant, such as "WEIR_TIMEOUT". */
WEIR_API const char *weir_status_name(weir_status_t status);

/* This thread's last failure: what, where, why and what to do. Never NULL. The text is valid until
 * the thread's next Weir call. */
WEIR_API const char *weir_last_error(void);

/* Sets this thread's last error and returns `status`, for callbacks that report a failure to Weir.
 * weir_last_error() may be one of the arguments. */
WEIR_API weir_status_t weir_fail(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);

/* ---- Element types ---- */

typedef enum weir_type {
    WEIR_I8 = 1,
    WEIR_I16 = 2,
    WEIR_I32 = 3,
    WEIR_I64 = 4,
    WEIR_U8 = 5,
    WEIR_U16 = 6,
    WEIR_U32 = 7,
    WEIR_U64 = 8,
    WEIR_F32 = 9,
    WEIR_F64 = 10,
    WEIR_C64 = 11,    /* complex: two floats */
    WEIR_C128 = 12,   /* complex: two doubles */
    WEIR_STRING = 13, /* text of any length, ended by a zero byte */
    WEIR_CHAR = 14    /* one byte of fixed-width text */
} weir_type_t;

/* Bytes in one element: 1 for WEIR_STRING, and 0 for a number that is no type. */
WEIR_API size_t weir_type_size(weir_type_t type);

/* "int8" to "uint64", "float32", "float64", "complex64", "complex128", "string" or "char". */
WEIR_API const char *weir_type_name(weir_type_t type);

/* A number without rounding: `i` for the signed types, `u` for the unsigned, `f` for the rest. */
typedef union weir_number {
    int64_t i;
    uint64_t u;
    double f;
} weir_number_t;

/* The values that stand for no value, each in the first bytes of its row, as an element. */
typedef struct weir_fills {
    int count;
    unsigned char values[2][16];
} weir_fills_t;

/* Names the code that copies, checksums and tallies bulk data in this process: "avx512", "avx2" or
 * "portable". It is the one that $WEIR_KERNEL names, or else the one that measures fastest.
 * Fails with WEIR_INVALID if $WEIR_KERNEL names none that this processor can run. */
WEIR_API weir_status_t weir_kernel_name(const char **name);

/* ---- Groups ---- */

/* The collectives that Weir needs from a parallel runtime; <weir/mpi.h> fills this in for MPI.
 * Weir calls them only on the thread that called Weir. Rank 0 is the root of a broadcast, and
 * `bytes` is between 1 and INT_MAX. */
typedef struct weir_collectives {
    size_t size; /* sizeof(weir_collectives_t) */

    /* Makes a private context for the same ranks, so that Weir's traffic meets no other. */
    weir_status_t (*duplicate)(uint64_t handle, uint64_t *copy, int *rank, int *ranks);
    void (*release)(uint64_t copy);
    weir_status_t (*broadcast)(uint64_t copy, void *data, size_t bytes);
    /* Replaces *value, on every rank, with the least of all ranks' values. */
    weir_status_t (*minimum)(uint64_t copy, int64_t *value);
    /* Between two ranks, in order and with the same `bytes` on both. A send may wait for its
     * receive. Weir builds its trees from these. */
    weir_status_t (*send)(uint64_t copy, int to, const void *data, size_t bytes);
    weir_status_t (*receive)(uint64_t copy, int from, void *data, size_t bytes);
} weir_collectives_t;

/* The ranks that make collective calls together. All zeros is one process on its own. */
typedef struct weir_group {
    const weir_collectives_t *collectives;
    uint64_t handle;
} weir_group_t;

/* For a collective that polls: call this after each unsuccessful test, counting them from 0. It
 * yields at first and then sleeps, up to a millisecond, so that a waiting rank frees its core. */
WEIR_API void weir_backoff(uint64_t attempt);

/* ---- Option tables ---- */

/* How an option's text is read, and the C type that it is stored as. */
typedef enum weir_option_kind {
    WEIR_OPTION_TEXT = 1,    /* const char *, NULL if not given */
    WEIR_OPTION_COUNT = 2,   /* uint64_t */
    WEIR_OPTION_SIZE = 3,    /* uint64_t bytes: 4096, 64KiB, 1.5GB */
    WEIR_OPTION_SECONDS = 4, /* double: 2.5, 200ms, 10s, 5m, 1h; `never` is WEIR_FOREVER */
    WEIR_OPTION_SWITCH = 5,  /* bool: on, off, yes, no, true, false, 1, 0 */
    WEIR_OPTION_CHOICE = 6   /* int: a position in `choices` */
} weir_option_kind_t;

/* What a count or size holds when it has no default and was not given. */
#define WEIR_UNSET UINT64_MAX

enum { WEIR_FOR_WRITER = 1, WEIR_FOR_READER = 2, WEIR_FOR_BOTH = 3 };

/* One row of a table that ends with a NULL key. */
typedef struct weir_option {
    const char *key;
    weir_option_kind_t kind;
    unsigned sides;      /* WEIR_FOR_WRITER, WEIR_FOR_READER or WEIR_FOR_BOTH */
    size_t offset;       /* of the field in the settings struct */
    const char *initial; /* the default, as a user would type it, or NULL */
    const char *choices; /* "block|drop|spill" */
    const char *help;
} weir_option_t;

/* Reads one value as `option` describes it, into the field of `settings`. Text is not copied.
 * Fails with WEIR_INVALID, saying what is expected. */
WEIR_API weir_status_t weir_option_parse(const weir_option_t *option, const char *text,
                                         void *settings);

/* ---- Encoding ---- */

/* A growing byte string; all zeros is an empty one. Numbers are little-endian. A failed allocation
 * sticks, so an encoder writes straight through and checks weir_buffer_status() once. */
typedef struct weir_buffer {
    unsigned char *data;
    size_t size;
    size_t capacity;
    bool failed;
} weir_buffer_t;

/* Appends `size` unset bytes and returns them, or NULL if the buffer has failed. */
WEIR_API void *weir_buffer_extend(weir_buffer_t *buffer, size_t size);
WEIR_API void weir_buffer_raw(weir_buffer_t *buffer, const void *data, size_t size);
WEIR_API void weir_buffer_u8(weir_buffer_t *buffer, uint8_t value);
WEIR_API void weir_buffer_u32(weir_buffer_t *buffer, uint32_t value);
WEIR_API void weir_buffer_u64(weir_buffer_t *buffer, uint64_t value);
WEIR_API void weir_buffer_f64(weir_buffer_t *buffer, double value);
/* Seven bits a byte, lowest first; the top bit says that another byte follows (LEB128). */
WEIR_API void weir_buffer_varint(weir_buffer_t *buffer, uint64_t value);
/* A varint length, then the bytes. */
WEIR_API void weir_buffer_bytes(weir_buffer_t *buffer, const void *data, size_t size);
/* As weir_buffer_bytes(), with the closing zero byte included. */
WEIR_API void weir_buffer_text(weir_buffer_t *buffer, const char *text);
/* WEIR_OK, or WEIR_NO_MEMORY if any append failed. */
WEIR_API weir_status_t weir_buffer_status(const weir_buffer_t *buffer);
/* Empties the buffer and forgets a failure, keeping its memory. */
WEIR_API void weir_buffer_clear(weir_buffer_t *buffer);
WEIR_API void weir_buffer_free(weir_buffer_t *buffer);

/* Reads bytes that came from a file or a peer. A failed read sticks and yields zeros, so a decoder
 * reads straight through and checks `failed` once. Pointers lead into the bytes being read. */
typedef struct weir_cursor {
    const unsigned char *next;
    size_t left;
    bool failed;
} weir_cursor_t;

static inline weir_cursor_t weir_cursor(const void *data, size_t size)
{
    weir_cursor_t cursor = {(const unsigned char *)data, size, false};
    return cursor;
}

/* The next `size` bytes, or NULL if there are fewer. */
WEIR_API const void *weir_cursor_raw(weir_cursor_t *cursor, uint64_t size);
WEIR_API uint8_t weir_cursor_u8(weir_cursor_t *cursor);
WEIR_API uint32_t weir_cursor_u32(weir_cursor_t *cursor);
WEIR_API uint64_t weir_cursor_u64(weir_cursor_t *cursor);
WEIR_API double weir_cursor_f64(weir_cursor_t *cursor);
WEIR_API uint64_t weir_cursor_varint(weir_cursor_t *cursor);
/* A varint that counts items of at least `item_size` bytes each. It fails if so many cannot follow,
 * which makes it safe to allocate for. */
WEIR_API size_t weir_cursor_count(weir_cursor_t *cursor, size_t item_size);
WEIR_API weir_bytes_t weir_cursor_bytes(weir_cursor_t *cursor);
/* Text with one zero byte, at its end; "" on failure. */
WEIR_API const char *weir_cursor_text(weir_cursor_t *cursor);

/* ---- Limits ---- */

/* The largest stripe_count: the most targets that Lustre stripes a file over. */
#define WEIR_MAX_STRIPES 2000

#ifdef __cplusplus
}
#endif

#endif
