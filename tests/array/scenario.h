/* A scenario is a writing program and a reading program. The same two run through each medium. */
#ifndef WEIR_TESTS_SCENARIO_H
#define WEIR_TESTS_SCENARIO_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weir/weir.h>

#include "support/checks.h"

typedef struct medium {
    const char *name;
    const char *to;
    const char *from;
    bool live; /* the programs run together; otherwise the reader follows the writer's exit */
} medium_t;

extern const medium_t plain_file, packed_file, shm_stream, tcp_stream, near_pool, far_pool,
    producer_pool, netcdf_file, hdf5_file, hdf5_groups, bp_file, bp_subfiles;

/* False for a format that keeps only the arrays that the blocks make up. */
bool keeps_blocks(void);
/* BP4 and BP5, which keep the parts of blocks that show, and whose bounds Weir does not use. */
bool is_in_adios2(void);
/* False for a stream. */
bool keeps_steps(void);
/* Whether it is in a pool, whose servers start with the first program. */
bool is_staged(const medium_t *medium);

/* Both programs are handed an open handle. The reader must leave no step unread. */
typedef struct scenario {
    const char *promise;
    int writers;
    void (*write)(weir_writer_t *writer);
    int readers;
    void (*read)(weir_reader_t *reader);
} scenario_t;

/* The process that is running. */
typedef struct self {
    int rank, ranks;
    weir_options_t options;
    const medium_t *medium;
} self_t;

extern self_t self;

/* Runs one program on `ranks` processes, in which `self` is set. */
void start_program(child_t *children, int ranks, const medium_t *medium, void (*run)(void));
void run_program(int ranks, const medium_t *medium, void (*run)(void));

/* The two halves of a scenario, and both. Children are needed for as many ranks as it names. */
void start_writers(child_t *children, const scenario_t *scenario, const medium_t *medium);
void start_readers(child_t *children, const scenario_t *scenario, const medium_t *medium);
void play(const scenario_t *scenario, const medium_t *medium);

/* Makes a test of each scenario on each medium, in a list that ends with NULL, and runs them. */
int play_all(const scenario_t *scenarios, size_t count, const medium_t *const *media);
/* The usual ones can be read while they are written. The second list adds HDF5 and BP. */
extern const medium_t *const usual_media[], *const scenario_media[];
#define PLAY_ALL(scenarios) play_all(scenarios, COUNT_OF(scenarios), scenario_media)

/* Boxes for writing, as shape, start and count; and for reading, as start and count. */
#define LINE(n, at, length) (&(weir_box_t){1, {n}, {at}, {length}})
#define PLANE(ny, nx, y, x, rows, columns) (&(weir_box_t){2, {ny, nx}, {y, x}, {rows, columns}})
#define SPAN(at, length) LINE(0, at, length)
#define AREA(y, x, rows, columns) PLANE(0, 0, y, x, rows, columns)

#define INTS(...) ((const int32_t[]){__VA_ARGS__})

#define WRITE_INTS(writer, name, box, ...)                                                         \
    REQUIRE_OK(weir_write(writer, name, WEIR_I32, box, INTS(__VA_ARGS__)))

/* Reading and borrowing `box` both give exactly these values. */
#define REQUIRE_INTS(reader, name, box, ...)                                                       \
    require_values(__FILE__, __LINE__, reader, name, WEIR_I32, box, INTS(__VA_ARGS__),             \
                   sizeof INTS(__VA_ARGS__))
#define REQUIRE_VALUES(...) require_values(__FILE__, __LINE__, __VA_ARGS__)
void require_values(const char *file, int line, weir_reader_t *reader, const char *name,
                    weir_type_t type, const weir_box_t *box, const void *expected, size_t bytes);

/* A collective call fails with `status` and `text`, in the same words on every rank. */
#define REQUIRE_AGREED(call, status, text)                                                         \
    (REQUIRE_ERROR(call, status, text), require_same_error_everywhere())
void require_same_error_everywhere(void);

/* Moves to the next step, which must have this index. */
const weir_step_t *enter_step(weir_reader_t *reader, uint64_t index);
const weir_variable_t *variable_of(weir_reader_t *reader, const char *name);
bool has_variable(weir_reader_t *reader, const char *name);

void set_scalar(weir_writer_t *writer, const char *variable, const char *name, weir_type_t type,
                const void *value);

/* Bytes that depend only on the seed, for the caller to free. */
void *random_bytes(uint64_t seed, size_t size);
/* `length` copies of a letter, for the caller to free. */
char *repeated(char letter, size_t length);

#endif
