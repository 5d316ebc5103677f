/* Named, typed arrays in steps, written by M ranks and read by N, through a file or a stream.
 *
 * Calls marked collective are made by every rank of the group, in the same order, and return the
 * same status on each. The others are local. One thread at a time may use a writer or a reader. */
#ifndef WEIR_ARRAY_H
#define WEIR_ARRAY_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_MAX_DIMS 16
#define WEIR_MAX_NAME 4096 /* bytes in the name of a variable, attribute or dimension */

typedef struct weir_writer weir_writer_t;
typedef struct weir_reader weir_reader_t;

/* `count` elements from `start`, within an array of `shape`, in C order. A shape of all zeros marks
 * a rank-local array, which has a count and no start. Reading ignores the shape. */
typedef struct weir_box {
    int ndim;
    uint64_t shape[WEIR_MAX_DIMS];
    uint64_t start[WEIR_MAX_DIMS];
    uint64_t count[WEIR_MAX_DIMS];
} weir_box_t;

/* As shape[0] in a write: Weir lays the ranks' blocks end to end along the first dimension, by rank
 * and then in the order written. Such a block has no start. Readers see a global array. */
#define WEIR_JOINED UINT64_MAX

/* Where the elements of a box lie in a caller's buffer. Dimensions are in the box's order. */
typedef struct weir_memory {
    size_t size;                   /* sizeof(weir_memory_t) */
    uint64_t shape[WEIR_MAX_DIMS]; /* of the buffer, with its ghost cells; zeros: the box's count */
    uint64_t start[WEIR_MAX_DIMS]; /* of the box within the buffer */
    bool fortran_order;            /* the first dimension varies fastest */
    /* In place of the above: the bytes from an element to the next in each dimension, of either
     * sign. The buffer's pointer is then that of the box's first element. */
    const int64_t *strides;
} weir_memory_t;

/* One in place: WEIR_MEMORY(.shape = {rows + 2, nx + 2}, .start = {1, 1}) */
#define WEIR_MEMORY(...) WEIR_SIZED(weir_memory_t, __VA_ARGS__)

struct weir_location;

/* Start from WEIR_OPTIONS_INIT. */
typedef struct weir_options {
    size_t size;
    weir_group_t group; /* the ranks that open together; by default this process alone */
    const char *config; /* a file to read instead of $WEIR_CONFIG or ./weir.ini */
    /* Asked ten times a second while a write, commit or close waits for a stream's readers. If it
     * says yes, that call fails with WEIR_CANCELLED. It must make no call on the writer. */
    bool (*interrupted)(void *context);
    void *context; /* for `interrupted` and `suggest` */
    /* Asked on rank 0 about each location of the name: at the open, and whenever a writer reads a
     * changed weir.ini. Gives NULL, or options such as "codec=zlib", which are copied. Each is set
     * if the location has it and the user has not set it. It must make no call on the writer. */
    const char *(*suggest)(void *context, const struct weir_location *location);
} weir_options_t;

#define WEIR_OPTIONS_INIT                                                                          \
    {                                                                                              \
        sizeof(weir_options_t), {NULL, 0}, NULL, NULL, NULL, NULL                                  \
    }

/* A named value. For WEIR_STRING, `data` is an array of `count` pointers to text. */
typedef struct weir_attribute {
    const char *name;
    weir_type_t type;
    bool is_list; /* tells a list of one from a scalar, whose count is always 1 */
    size_t count;
    const void *data;
} weir_attribute_t;

/* ---- Writing ---- */

/* Opens `name`, which is a section of weir.ini or a location. Collective; never waits for a reader.
 *
 * Fails with WEIR_INVALID (a wrong location or setting), WEIR_BUSY (it has another writer),
 * WEIR_UNSUPPORTED (a missing plugin or transport) or a file system error, leaving *writer NULL. */
WEIR_API weir_status_t weir_writer_open(weir_writer_t **writer, const char *name,
                                        const weir_options_t *options);

/* Adds one block of a variable to the current step. `data` may be reused on return.
 *
 * A NULL box is a scalar. A WEIR_STRING is always a scalar, and `data` is the text itself.
 * Where blocks overlap the lowest rank wins, and within a rank the last block written.
 * It waits while a stream's budget is full. Any failure spoils the step: go on to weir_commit(),
 * which then discards it on every rank. */
WEIR_API weir_status_t weir_write(weir_writer_t *writer, const char *name, weir_type_t type,
                                  const weir_box_t *box, const void *data);

/* As weir_write(), from a buffer that `memory` describes. Only the box's elements are written. */
WEIR_API weir_status_t weir_write_from(weir_writer_t *writer, const char *name, weir_type_t type,
                                       const weir_box_t *box, const weir_memory_t *memory,
                                       const void *data);

/* As weir_write(), but lends the block's memory to be filled in place until weir_commit().
 * *data is 64-byte aligned, holds no defined values, and serves all destinations. Not for strings.
 */
WEIR_API weir_status_t weir_reserve(weir_writer_t *writer, const char *name, weir_type_t type,
                                    const weir_box_t *box, void **data);

/* Memory that stays valid until it is released, which any thread may do, even after the writer or
 * reader has closed. It is for languages whose arrays have no certain end. */
typedef struct weir_loan weir_loan_t;
WEIR_API void weir_loan_release(weir_loan_t *loan);

/* As weir_reserve(), but as a loan. One that is still out at the commit is copied then, keeps its
 * address, and has nothing more to do with the step. Unless the block goes to shared memory, the
 * commit copies it in any case. */
WEIR_API weir_status_t weir_reserve_lasting(weir_writer_t *writer, const char *name,
                                            weir_type_t type, const weir_box_t *box, void **data,
                                            weir_loan_t **loan);

/* Sets an attribute of `variable`, or a global one if that is NULL. The value is copied, and holds
 * from this step until it is set again. One rank is enough; if several set it in a step, the lowest
 * wins. A variable's attributes are visible in the steps that hold the variable.
 *
 * `_FillValue` and `missing_value` declare fill values: statistics leave them out, and a region
 * that nobody wrote reads as the first of the two. */
WEIR_API weir_status_t weir_set_attribute(weir_writer_t *writer, const char *variable,
                                          const weir_attribute_t *attribute);

/* weir_set_attribute() for one string. */
WEIR_API weir_status_t weir_set_text(weir_writer_t *writer, const char *variable, const char *name,
                                     const char *text);

/* Names the dimensions of `variable`, under the same rules as an attribute. The names apply while
 * the variable has `ndim` dimensions. With a NULL variable, one name is given to the step axis. */
WEIR_API weir_status_t weir_set_dimensions(weir_writer_t *writer, const char *variable, int ndim,
                                           const char *const *names);

/* Marks `variable` as constant: it is written in one step, and is part of that and every later step
 * for every reader, however late. Each rank that writes it calls this first. Writing it again in a
 * later step is WEIR_INVALID. */
WEIR_API weir_status_t weir_set_constant(weir_writer_t *writer, const char *variable);

/* Gives the current step a time, which must be finite. The lowest rank that gives one wins. */
WEIR_API weir_status_t weir_set_time(weir_writer_t *writer, double time);

/* Ends the step, for all ranks or none. Collective.
 *
 * Destinations commit in turn, files first. The first that fails is named in the error, and those
 * after it do not get the step. After a failure the writer is usable, and a new step begins.
 * One that has `optional=on` is instead given up with a warning, unless it is the last.
 * A writer that was opened by a section of weir.ini takes up a change to that section here.
 * Fails with the status of a failed write, WEIR_INVALID (ranks disagree on a type or shape),
 * WEIR_FULL (disk or budget) or WEIR_TIMEOUT (the budget filled before the readers came). */
WEIR_API weir_status_t weir_commit(weir_writer_t *writer);

/* ---- Writing in the background ----
 *
 * Under async=on a commit returns once the step is buffered. If storing it then fails, the next
 * write, commit or collective call below reports that. The step stays buffered, and the call after
 * that tries it again. Any program may make these calls, whatever its destinations. */

/* Bracket work in which the program does not communicate. From an end until the next beginning,
 * nothing is sent to the file system under async=on, unless the program is waiting for that; and
 * readers on other nodes of a stream, or of a pool with hold=producer, wait, as `defer` allows. */
WEIR_API void weir_begin_computation(weir_writer_t *writer);
WEIR_API void weir_end_computation(weir_writer_t *writer);

/* Lets the ranks agree on the steps that all have written, which then become part of the file.
 * Without it they wait for the next commit. Collective; it does not wait for the file system. */
WEIR_API weir_status_t weir_end_iteration(weir_writer_t *writer);

/* As weir_end_iteration(), and tells how many of this writer's commits, from its first, are in
 * their files. Those survive a kill, and under sync=commit a lost node. *commits is set even after
 * a failure. */
WEIR_API weir_status_t weir_durable_commits(weir_writer_t *writer, uint64_t *commits);

/* Waits until every committed step is in its files. Collective. */
WEIR_API weir_status_t weir_flush(weir_writer_t *writer);

/* ---- Counting and closing ---- */

/* What became of the steps, summed over the destinations. Set `size` before the call. */
typedef struct weir_counters {
    size_t size;
    uint64_t committed; /* calls of weir_commit() that succeeded */
    uint64_t dropped;   /* by full=drop */
    uint64_t discarded; /* because no reader was attached */
    uint64_t spilled;   /* by full=spill; these are still delivered */
    uint64_t switches;  /* changes to weir.ini that were taken up */
    uint64_t given_up;  /* optional destinations that failed */
} weir_counters_t;

/* The counters as of the last commit, the same on every rank. */
WEIR_API weir_status_t weir_writer_counters(const weir_writer_t *writer, weir_counters_t *counters);

/* Marks the end of the data and always frees the writer, which may be NULL. Collective.
 *
 * It waits for a stream's expected readers to take the committed steps. Fails with WEIR_TIMEOUT,
 * counting the undelivered steps, after `timeout` without progress; and with WEIR_INVALID if it had
 * to discard an uncommitted step. */
WEIR_API weir_status_t weir_writer_close(weir_writer_t *writer);

/* Frees the writer without marking the end or waiting, as if the program had died: readers get
 * WEIR_PEER_LOST, and a file keeps its committed steps; under async=on, its durable ones.
 * Collective; keeps weir_last_error(). */
WEIR_API void weir_writer_abort(weir_writer_t *writer);

/* ---- What a step holds ----
 *
 * Weir owns these structs and may add fields at their ends. They are valid until the reader leaves
 * the step. */

typedef enum weir_kind {
    WEIR_SCALAR = 1, /* one value, or one string */
    WEIR_GLOBAL = 2, /* blocks placed within a shape */
    WEIR_LOCAL = 3   /* blocks that each stand alone */
} weir_kind_t;

/* What one weir_write() or weir_reserve() added. */
typedef struct weir_block {
    const uint64_t *start; /* ndim of each */
    const uint64_t *count;
    uint64_t bytes; /* a string's include its zero byte */
    int rank;

    /* For engines. A rank's blocks, each padded to 64 bytes, make up its payload for the step. */
    uint32_t index;  /* among this rank's blocks in the step that wrote it */
    uint64_t offset; /* in that payload; a constant's is in a payload of all the rank's constants */
    uint64_t origin; /* of a constant: the step that wrote it */
} weir_block_t;

typedef struct weir_variable {
    const char *name;
    weir_type_t type;
    weir_kind_t kind;
    bool constant;
    int ndim;
    const uint64_t *shape;         /* zeros for a local array */
    const char *const *dimensions; /* ndim names, or NULL */
    uint64_t bytes;                /* that reading the whole variable gives */
    size_t block_count;
    const weir_block_t *const *blocks; /* by rank, then in the order written */
    size_t attribute_count;
    const weir_attribute_t *const *attributes; /* in the order first set */
} weir_variable_t;

typedef struct weir_step {
    uint64_t index; /* from 0; on a stream, a gap shows steps that this reader did not get */
    bool has_time;
    double time;
    const char *dimension; /* the name of the step axis, or NULL */
    size_t variable_count;
    const weir_variable_t *const *variables; /* constants, then the rest, in the order written */
    size_t attribute_count;
    const weir_attribute_t *const *attributes;
} weir_step_t;

/* ---- Reading ---- */

/* Opens `name`, which is a section of weir.ini or a location. Collective. It succeeds before the
 * writer has appeared; weir_next_step() does the waiting. On failure *reader is NULL. */
WEIR_API weir_status_t weir_reader_open(weir_reader_t **reader, const char *name,
                                        const weir_options_t *options);

/* Releases the current step, and waits up to `timeout` seconds for the next. Collective.
 *
 * Gives WEIR_END once the writer has closed, WEIR_PEER_LOST if it died, and WEIR_TIMEOUT, which may
 * be retried. After WEIR_CORRUPT on a file, the next call goes on to the step after the damage. */
WEIR_API weir_status_t weir_next_step(weir_reader_t *reader, double timeout);

/* Releases the current step early, so that a stream's writer can reuse its memory. Collective. */
WEIR_API weir_status_t weir_release_step(weir_reader_t *reader);

/* Makes step `index` of a file the current one; weir_next_step() goes on from there. Collective.
 * Fails with WEIR_NOT_FOUND if there is no such step yet, and WEIR_UNSUPPORTED on a stream. */
WEIR_API weir_status_t weir_seek(weir_reader_t *reader, uint64_t index);

/* The number of steps that a file holds now. Collective.
 * Fails with WEIR_NOT_FOUND if there is no file yet, and WEIR_UNSUPPORTED on a stream. */
WEIR_API weir_status_t weir_step_count(weir_reader_t *reader, uint64_t *count);

/* The current step, or NULL if there is none. */
WEIR_API const weir_step_t *weir_current_step(const weir_reader_t *reader);

/* Finds a variable of the current step. Fails with WEIR_NOT_FOUND. */
WEIR_API weir_status_t weir_find_variable(weir_reader_t *reader, const char *name,
                                          const weir_variable_t **variable);

/* Finds an attribute of `variable`, or a global one if that is NULL. Fails with WEIR_NOT_FOUND. */
WEIR_API weir_status_t weir_find_attribute(weir_reader_t *reader, const char *variable,
                                           const char *name, const weir_attribute_t **attribute);

/* Copies the elements of `box` in the current step to `out`, in C order.
 *
 * A NULL box is the whole variable: for a string the text and its zero byte, and for a local array
 * its blocks end to end. A region that nobody wrote reads as the declared fill value.
 * Numbers are converted to `type`: to the nearest value of a floating type, and otherwise exactly.
 * Fails with WEIR_NOT_FOUND (no such variable, or an unwritten region and no fill value),
 * WEIR_INVALID (a value that `type` cannot hold, a box outside the shape, or `out_bytes` too
 * small), WEIR_CORRUPT or WEIR_PEER_LOST. After a failure `out` holds no defined values. */
WEIR_API weir_status_t weir_read(weir_reader_t *reader, const char *name, weir_type_t type,
                                 const weir_box_t *box, void *out, size_t out_bytes);

/* As weir_read(), but lends the elements, without a copy if they lie together in shared memory.
 * *data is read-only and valid until the reader leaves the step. */
WEIR_API weir_status_t weir_borrow(weir_reader_t *reader, const char *name, weir_type_t type,
                                   const weir_box_t *box, const void **data);

/* As weir_borrow(), but as a loan. It holds no writer back: if the loan is still out when the
 * reader leaves the step, its elements are copied then, and keep their address. */
WEIR_API weir_status_t weir_borrow_lasting(weir_reader_t *reader, const char *name,
                                           weir_type_t type, const weir_box_t *box,
                                           const void **data, weir_loan_t **loan);

/* weir_read() and weir_borrow() for `blocks[block]` of a variable, whole and as it was written. */
WEIR_API weir_status_t weir_read_block(weir_reader_t *reader, const char *name, weir_type_t type,
                                       size_t block, void *out, size_t out_bytes);
WEIR_API weir_status_t weir_borrow_block(weir_reader_t *reader, const char *name, weir_type_t type,
                                         size_t block, const void **data);

/* Some elements of a variable, and where they go. Fields that are left zero select as weir_read()
 * does with a NULL box. */
typedef struct weir_selection {
    size_t size; /* sizeof(weir_selection_t) */
    const char *name;
    weir_type_t type; /* of the buffer */
    bool in_block;    /* coordinates are within blocks[block], as it was written */
    size_t block;
    void *out;
    size_t out_bytes;
    const weir_memory_t *memory; /* NULL: packed, in C order */

    /* Every stride[d]th element from the box's start. The box's count is the number taken. */
    const weir_box_t *box;
    const uint64_t *stride;
    /* Or: points of ndim coordinates each. The buffer has one dimension, in the points' order. */
    const uint64_t *points;
    size_t point_count;
    /* With a `step_count`, those steps of a file, one after another in the buffer. The reader needs
     * no current step for this, and keeps the one that it has. */
    uint64_t first_step, step_count;
} weir_selection_t;

/* A selection as a value: WEIR_SELECTION("T", WEIR_F32, out, sizeof out, .stride = every) */
#define WEIR_SELECTION(variable, as, buffer, ...)                                                  \
    ((weir_selection_t){.size = sizeof(weir_selection_t),                                          \
                        .name = (variable),                                                        \
                        .type = (as),                                                              \
                        .out = (buffer),                                                           \
                        .out_bytes = __VA_ARGS__})

/* Reads several selections at once, asking each remote writer rank once for all of them. Local.
 * Fails as weir_read() does, and for a range of steps as weir_seek() does. */
WEIR_API weir_status_t weir_read_selections(weir_reader_t *reader,
                                            const weir_selection_t *selections, size_t count);

/* A summary of values, leaving out NaN and declared fill values. Complex numbers count by their
 * magnitude. With a count of 0 the four doubles are NaN. Set `size` before the call. */
typedef struct weir_statistics {
    size_t size;
    uint64_t count; /* of the values summarised */
    uint64_t nan_count;
    uint64_t fill_count;
    double min, max, mean;
    double deviation;                   /* the population's standard deviation */
    weir_number_t exact_min, exact_max; /* min and max, which may round a 64-bit integer */
} weir_statistics_t;

#define WEIR_ALL_BLOCKS SIZE_MAX

/* Summarises one block of a variable in the current step, or with WEIR_ALL_BLOCKS all that was
 * written of it, counting an overlap once. It uses stored statistics where they apply, and
 * otherwise reads the data. Fails as weir_read() does, and with WEIR_INVALID for text. */
WEIR_API weir_status_t weir_statistics(weir_reader_t *reader, const char *name, size_t block,
                                       weir_statistics_t *statistics);

/* Seconds in one phase of a run: of the rank that spent the most there, and of the mean rank. */
typedef struct weir_phase {
    double most, mean;
} weir_phase_t;

/* What output cost one run of a writer, at all its destinations together. */
typedef struct weir_profile {
    uint64_t first_step, end_step; /* in this file; the end is excluded */
    uint64_t commits;
    uint64_t bytes; /* that all ranks wrote in those commits, before any codec */
    int ranks;
    bool closed;    /* if not, the figures are those of its last report */
    double elapsed; /* since the open began */
    weir_phase_t open;
    weir_phase_t write;   /* in the calls that write or reserve a block */
    weir_phase_t wait;    /* in a commit, for the other ranks to reach it */
    weir_phase_t commit;  /* the rest of it */
    weir_phase_t blocked; /* the part of `write` and `commit` spent waiting for room in a budget */
} weir_profile_t;

/* The profiles of the runs that wrote a .weir file, oldest first; other locations have none. Local.
 * They last until the next call or the close. Fails with WEIR_CORRUPT. */
WEIR_API weir_status_t weir_profiles(weir_reader_t *reader, const weir_profile_t *const **profiles,
                                     size_t *count);

/* Detaches and frees the reader, which may be NULL. Collective. */
WEIR_API weir_status_t weir_reader_close(weir_reader_t *reader);

/* ---- Repairing a file ---- */

/* Rebuilds whatever is lost or damaged of a `.weir` file's indexes and head, from its data files.
 * Collective; rank 0 does the work. A sound file is left as it is, and no data file is changed.
 *
 * A part that is replaced stays in the folder under another name. `tell`, unless NULL, is given a
 * line of text for each part rebuilt. Fails with WEIR_BUSY if the file has a live writer, and with
 * WEIR_CORRUPT if no step can be found. */
WEIR_API weir_status_t weir_repair(const char *name, const weir_options_t *options,
                                   void (*tell)(const char *what, void *argument), void *argument);

/* ---- Watching a stream ---- */

typedef struct weir_stream_reader {
    const char *name; /* program, process id and host */
    const char *transport;
    int ranks;
    bool observer;
    bool holds_writer;  /* the writer is waiting for this reader now */
    uint64_t next_step; /* the first step that it has not released */
} weir_stream_reader_t;

typedef struct weir_stream_status {
    const char *writer; /* program, process id and host */
    int ranks;
    const char *full; /* the policy at the budget */
    bool closing;
    uint64_t awaited_readers; /* that have still to attach */
    uint64_t budget;          /* of rank 0, as is held_bytes */
    uint64_t held_bytes;
    uint64_t held_steps;
    uint64_t committed, dropped, discarded, spilled;
    size_t reader_count;
    const weir_stream_reader_t *const *readers;
} weir_stream_status_t;

/* Asks the writer of the stream `name` about itself, without attaching. The caller frees *status
 * with free(). Fails with WEIR_NOT_FOUND if the stream has no live writer. */
WEIR_API weir_status_t weir_stream_status(const char *name, const weir_options_t *options,
                                          weir_stream_status_t **status);

/* ---- Engines, configuration and names ----
 *
 * These calls are local, and open no location. Weir may add fields at the ends of their structs. */

typedef struct weir_engine_info {
    const char *name;
    const char *form;        /* how a location asks for it, such as "stream:NAME" */
    const char *plugin;      /* the file that it was loaded from; NULL if there is none */
    const char *unavailable; /* why it cannot be used, or NULL if it can */
    unsigned sides;          /* WEIR_FOR_WRITER, WEIR_FOR_READER, both or 0 */
    size_t option_count;
    const weir_option_t *const *options; /* its own, then those that every engine has */
} weir_engine_info_t;

/* One line of a configuration file. */
typedef struct weir_config_entry {
    const char *file;
    int line;
    const char *section; /* a name, or "defaults:ENGINE" */
    const char *key;
    const char *value;
    bool in_force;       /* false if the user's file overrides it */
    const char *problem; /* why an open that uses it would fail, or NULL */
} weir_config_entry_t;

typedef struct weir_setup {
    size_t engine_count;
    const weir_engine_info_t *const *engines;
    const char *site_file; /* the files that were read; either may be NULL */
    const char *user_file;
    size_t entry_count;
    const weir_config_entry_t *const *entries; /* the site's and then the user's, in order */
} weir_setup_t;

/* Describes the engines, loading their plugins, and the configuration that an open with `options`
 * would read. Fails as that open would if a file cannot be read or parsed. */
WEIR_API weir_status_t weir_setup(const weir_options_t *options, weir_setup_t **setup);
WEIR_API void weir_setup_free(weir_setup_t *setup);

typedef struct weir_setting {
    const weir_option_t *option;
    const char *value; /* as it was typed, or else the default, which may be NULL */
    bool given;        /* by the location or a configuration file */
} weir_setting_t;

typedef struct weir_location {
    const char *label;     /* as the user wrote it, without the options */
    const char *text;      /* a name that opens this location alone, with these settings */
    const char *engine;    /* "file", "stream", "netcdf"... */
    bool stores;           /* it keeps the steps: `path` is a file, a folder, or in a pool */
    const char *path;      /* "run.weir" for the bare name "run" */
    const char *real_path; /* absolute and without links, as far as its folder exists */
    size_t setting_count;
    const weir_setting_t *const *settings; /* every option of this engine and side */
} weir_location_t;

typedef struct weir_resolution {
    const char *text; /* a name that opens all the locations, with these settings */
    size_t location_count;
    const weir_location_t *const *locations; /* in the order of commit; a reader has one */
    bool is_watched; /* a writer that is opened by this name takes up changes to its section */
} weir_resolution_t;

/* Tells what `name` stands for on `side`, WEIR_FOR_WRITER or WEIR_FOR_READER, and fails as opening
 * it would for a wrong location or setting. `overrides` is NULL or options such as "observe=on",
 * each of which is set on those locations that have such an option. */
WEIR_API weir_status_t weir_resolve(const char *name, unsigned side, const char *overrides,
                                    const weir_options_t *options, weir_resolution_t **resolution);
WEIR_API void weir_resolution_free(weir_resolution_t *resolution);

/* Tells whether `name` is a section of weir.ini that serves `side`, for a caller that has a
 * location of its own to use otherwise. Fails as an open would if a file cannot be read or parsed.
 */
WEIR_API weir_status_t weir_has_section(const char *name, unsigned side,
                                        const weir_options_t *options, bool *found);

/* The setting of the option `key`, or NULL if the location has no such option. */
WEIR_API const weir_setting_t *weir_find_setting(const weir_location_t *location, const char *key);

#ifdef __cplusplus
}
#endif

#endif
