/* The interface between the array layer and an engine, which stores or carries steps.
 *
 * The array layer checks arguments, describes each step, plans reads and runs the collectives. An
 * engine keeps the blocks, and one record a step. Programs that only read and write do not need
 * this header.
 *
 * A plugin is a shared object, weir-engine-NAME.so, that exports weir_engine_plugin(). It imports
 * no Weir symbol: what it needs is in the weir_host_t that it is handed. */
#ifndef WEIR_ENGINE_H
#define WEIR_ENGINE_H

#include <weir/array.h>
#include <weir/mesh.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The parts of a step's description, which are opaque to engines. */
enum {
    WEIR_SECTION_LAYOUT,     /* variables and blocks */
    WEIR_SECTION_NOTES,      /* attributes and dimension names */
    WEIR_SECTION_STATISTICS, /* empty unless the engine asked for statistics */
    WEIR_SECTION_COUNT
};

/* The description of one step. */
typedef struct weir_record {
    uint64_t step;
    bool has_time;
    double time;
    /* Bit N is set if sections[N] differs from the record before. A writer's engine is given every
     * section regardless. A reader's engine gives only those whose bit it sets, which are all of
     * them in its first record and in the one after a failure. */
    unsigned changed;
    weir_bytes_t sections[WEIR_SECTION_COUNT];
    /* Reading only: what the engine on rank 0 tells itself on every rank, to find the blocks. */
    weir_bytes_t directions;
} weir_record_t;

/* What an engine is opened with. Everything here lasts until it is closed. */
typedef struct weir_opening {
    const char *path;     /* the location without its prefix and options */
    const void *settings; /* filled in from the engine's option table */
    int rank;
    int ranks;
    weir_group_t group; /* private to this writer or reader; for the collective calls only */
    bool (*interrupted)(void *context); /* as in weir_options_t; may be NULL */
    void *context;
    /* A reader came by a section or a switch, so it wants all of the run's steps, even from a
     * writer that leaves its file complete after each. */
    bool follows_run;
} weir_opening_t;

/* What a writer's engine reports when it is opened. */
typedef struct weir_resumption {
    bool statistics;     /* put() should be given a tally */
    uint64_t first_step; /* rank 0's counts; above 0 when appending */
    /* Rank 0, when appending: the step before, with every section. Its attributes and constants
     * carry on. The bytes need last only until the engine's next call. */
    weir_record_t previous;
    /* It stores steps after their commits, and has advance(). put() is then also given
     * the blocks that reserve() lent, and the engine keeps statistics itself: it feeds the tally
     * of a constant, but only copies that of any other block. */
    bool in_background;
} weir_resumption_t;

/* An engine that works in the background has fewer than this many steps that are not stored. */
enum { WEIR_MOST_PENDING = 64 };

/* Running statistics of one block. */
typedef struct weir_tally weir_tally_t;

/* One rank's share of a step that is ready to publish. */
typedef struct weir_share {
    weir_bytes_t placement; /* tells rank 0 where the blocks are; lasts until settle() */
    bool drop;              /* no room: drop the step on every rank, without an error */
    double blocked;         /* seconds that this rank has waited for room, since the open */
    /* Set by the caller: the step has no blocks, and only tells readers where the next ones are.
     * It neither waits for room nor is dropped. */
    bool signpost;
} weir_share_t;

/* A step goes: put() or reserve() for each block, seal(), publish() on rank 0, settle(). A step
 * that fails or is dropped on any rank skips to settle(), from wherever it was. */
typedef struct weir_engine_writer {
    /* Collective. If it fails on some ranks only, the others are closed with `finished` false. */
    weir_status_t (*open)(const weir_opening_t *opening, void **self,
                          weir_resumption_t *resumption);
    /* Takes one block, and feeds it to `tally` unless that is NULL. Blocks come once each, in any
     * order, and may be empty. Of `variable`, the fields up to `shape` are set. */
    weir_status_t (*put)(void *self, const weir_variable_t *variable, const weir_block_t *block,
                         const void *data, weir_tally_t *tally);
    /* Optional. Instead of put(), lends 64-byte aligned memory for the block until settle(). It may
     * set *data to NULL if it will not keep this step. */
    weir_status_t (*reserve)(void *self, const weir_block_t *block, void **data);
    /* Finishes storing this rank's blocks. */
    weir_status_t (*seal)(void *self, weir_share_t *share);
    /* Rank 0: makes the step visible, given every rank's placement. It also brings `counters`,
     * which are this destination's own, up to date in `discarded` and `spilled`. */
    weir_status_t (*publish)(void *self, const weir_record_t *record,
                             const weir_bytes_t *placements, weir_counters_t *counters);
    /* Ends the step. If it was not published its blocks are forgotten, constants included.
     * `next_step` is the number that the following step will have: a dropped step uses one up. */
    void (*settle)(void *self, bool published, uint64_t next_step);
    /* Marks the end of the data if `finished`, in which case the call is collective. Frees self. */
    weir_status_t (*close)(void *self, bool finished);
    /* Optional and collective, in every commit, before settle(). Rank 0 comes here after publish(),
     * or after skipping it, so the others are here while it publishes and can serve it. */
    weir_status_t (*attend)(void *self);
    /* Optional, local, between steps. Takes up settings that differ only in the engine's
     * `adjustable` options. After a failure it is called again with the old ones. */
    weir_status_t (*adjust)(void *self, const void *settings);
    /* Optional, on rank 0, between steps. Keeps these bytes for as long as the steps so far, in
     * place of any that this writer gave before. */
    weir_status_t (*remark)(void *self, weir_bytes_t remark);
    /* In the background only. Collective, and called before each commit and whenever the program
     * asks. Moves earlier steps on, waiting for them all if `wait`, and counts those that are not
     * yet stored. It reports what has gone wrong since the last call. */
    weir_status_t (*advance)(void *self, bool wait, uint64_t *pending);
    /* Optional and local: the program has begun to compute, or has stopped. That it has stopped is
     * said again before the first commit that follows. */
    void (*hint)(void *self, bool computing);
} weir_engine_writer_t;

/* A box that lies within one block. For a local array, the start is within the block. */
typedef struct weir_piece {
    const weir_block_t *block;
    const uint64_t *start;
    const uint64_t *count;
} weir_piece_t;

/* Pieces that do not overlap, to be copied to their places in `out`, which holds the box `start`,
 * `count` in C order. None is empty. A scalar or string is one piece of block->bytes. */
typedef struct weir_transfer {
    const weir_variable_t *variable;
    const uint64_t *start;
    const uint64_t *count;
    void *out;
    size_t piece_count;
    const weir_piece_t *pieces;
} weir_transfer_t;

/* Every stride[d]th element of a piece, from its start, to be put in `out` in C order as `type`. */
typedef struct weir_sample {
    const weir_variable_t *variable;
    weir_piece_t piece;
    const uint64_t *stride;
    weir_type_t type;
    void *out;
} weir_sample_t;

/* A query, histogram or summary, on pieces of at most 4 MiB that statistics could not settle. */
typedef struct weir_inquiry {
    const weir_variable_t *variable;
    weir_bytes_t request; /* for weir_scan_piece(), wherever a piece lives */
    size_t piece_count;
    const weir_piece_t *pieces;
    /* Takes what weir_scan_piece() gave for pieces[piece]: in any order, on the calling thread.
     * Any status but WEIR_OK, even WEIR_END, ends the inquiry, and is what scan() returns. */
    weir_status_t (*answer)(void *context, size_t piece, weir_bytes_t answer);
    void *context;
} weir_inquiry_t;

/* For an engine's server, which links libweir: appends the answer for one piece. `block` holds
 * piece->block, of which only `start` and `count` are used. Fails with WEIR_CORRUPT if the request
 * is damaged, or the piece reaches outside those bytes. */
WEIR_API weir_status_t weir_scan_piece(weir_bytes_t request, int ndim, const weir_piece_t *piece,
                                       weir_bytes_t block, weir_buffer_t *answer);

/* A step goes: next() or seek() on rank 0, then enter(), any reads, and leave() on every rank. */
typedef struct weir_engine_reader {
    /* Local, and must not wait for the writer. */
    weir_status_t (*open)(const weir_opening_t *opening, void **self);
    /* Rank 0: waits for the next step. The record's bytes last until leave(). */
    weir_status_t (*next)(void *self, double timeout, weir_record_t *record);
    /* Rank 0, both optional: random access. */
    weir_status_t (*seek)(void *self, uint64_t step, weir_record_t *record);
    weir_status_t (*count)(void *self, uint64_t *steps);
    /* Prepares to read the step. `directions` lasts until leave(). */
    weir_status_t (*enter)(void *self, const weir_step_t *step, weir_bytes_t directions);
    weir_status_t (*read)(void *self, const weir_transfer_t *transfer);
    /* Optional. As read() on each, for an engine that gains by seeing them together. */
    weir_status_t (*read_batch)(void *self, const weir_transfer_t *transfers, size_t count);
    /* Optional. Lends a whole block until leave(), or sets *data to NULL if that takes a copy or
     * a pass over the block. */
    weir_status_t (*lend)(void *self, const weir_variable_t *variable, const weir_block_t *block,
                          const void **data);
    /* Optional. Called once every rank has finished with the step, even if entering it failed. */
    void (*leave)(void *self);
    void (*close)(void *self);
    /* Optional, local. Appends each writer's remark with weir_buffer_bytes(), oldest first. */
    weir_status_t (*remarks)(void *self, weir_buffer_t *out);
    /* For an engine that carries steps live, and for no other: succeeds if the process `writer`,
     * as weir_stream_status_t names it, is writing there now. It does not attach. */
    weir_status_t (*find_writer)(const weir_opening_t *opening, const char *writer);
    /* Optional. Answers for pieces where they live. Those that it leaves out are read instead. */
    weir_status_t (*scan)(void *self, const weir_inquiry_t *inquiry);
    /* Optional, both or neither. The first says whether a block is better thinned and converted
     * where it lives. The second does so, and fails as a read of those elements would. */
    bool (*can_sample)(void *self, const weir_variable_t *variable, const weir_block_t *block);
    weir_status_t (*sample)(void *self, const weir_sample_t *samples, size_t count);
    /* Optional. As scan(), for weir_transform_blocks(): the pieces are whole blocks, the request is
     * the arguments for the operator `name`, and every piece is answered, in order. */
    weir_status_t (*transform)(void *self, const char *name, const weir_inquiry_t *inquiry);
} weir_engine_reader_t;

typedef struct weir_engine {
    size_t size; /* sizeof(weir_engine_t) */
    const char *name;
    bool stores; /* it keeps steps after its close, and so commits before the engines that do not */
    const weir_option_t *options;
    size_t settings_size;
    const weir_engine_writer_t *writer; /* either may be NULL */
    const weir_engine_reader_t *reader;
    /* Optional, where formats share a signature: the engine that a file is for, or NULL. */
    const char *(*identify)(const char *path);
    const char *const *adjustable; /* the keys that the writer's adjust() takes, and then NULL */
} weir_engine_t;

/* Translates between records and descriptions, for an engine with a format of its own. */
typedef struct weir_catalog weir_catalog_t;

typedef struct weir_host {
    size_t size; /* sizeof(weir_host_t) */

    weir_status_t (*fail)(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);
    void (*warn)(const char *format, ...) WEIR_PRINTF(1, 2);
    const char *(*last_error)(void);
    size_t (*type_size)(weir_type_t type);
    const char *(*type_name)(weir_type_t type);

    /* Copies the box `start`, `count` between two C-order arrays, each of which holds a box that
     * contains it. */
    void (*copy_box)(int ndim, size_t element_size, const uint64_t *start, const uint64_t *count,
                     void *to, const uint64_t *to_start, const uint64_t *to_count, const void *from,
                     const uint64_t *from_start, const uint64_t *from_count);

    weir_status_t (*catalog_open)(weir_catalog_t **catalog);
    void (*catalog_close)(weir_catalog_t *catalog);

    /* To describe a step: add to an empty catalog, as a writer would, and then encode it. `bytes`
     * matters only for a string. Encoding sets the record's sections, which last as long as the
     * catalog, and all of its `changed` bits. */
    weir_status_t (*catalog_block)(weir_catalog_t *catalog, const char *name, weir_type_t type,
                                   const weir_box_t *box, uint64_t bytes, bool constant);
    weir_status_t (*catalog_attribute)(weir_catalog_t *catalog, const char *variable,
                                       const weir_attribute_t *attribute);
    weir_status_t (*catalog_dimensions)(weir_catalog_t *catalog, const char *variable, int ndim,
                                        const char *const *names);
    weir_status_t (*catalog_encode)(weir_catalog_t *catalog, weir_record_t *record);

    /* To learn what a published record holds. *step lasts until the catalog's next use. */
    weir_status_t (*catalog_decode)(weir_catalog_t *catalog, const weir_record_t *record,
                                    const weir_step_t **step);
    /* Cuts a box, which is not empty, of a global array of the decoded step into the pieces that
     * show there. They last until the catalog's next use. What they leave out, nobody wrote. */
    weir_status_t (*catalog_pieces)(weir_catalog_t *catalog, const weir_variable_t *variable,
                                    const uint64_t *start, const uint64_t *count,
                                    const weir_piece_t **pieces, size_t *piece_count);

    /* One lock for all plugins, which may have a library in common that is not thread-safe. */
    void (*lock)(void);
    void (*unlock)(void);

    weir_status_t (*get_mesh)(const weir_step_t *step, size_t index, weir_mesh_t *mesh);
    weir_status_t (*get_centering)(const weir_variable_t *variable, const char **mesh,
                                   weir_centering_t *centering);
} weir_host_t;

/* A plugin's entry point. `host` and the result last as long as the process. */
WEIR_API const weir_engine_t *weir_engine_plugin(const weir_host_t *host);

/* What a `.weir` file with tier=on calls for its data files, in place of the system's calls of the
 * same names. The plugin weir-tier-files.so fills it. */
typedef struct weir_file_calls {
    size_t size; /* sizeof(weir_file_calls_t) */
    int (*openat)(int folder, const char *name, int flags, unsigned mode);
    int64_t (*pwrite)(int fd, const void *data, size_t size, int64_t offset);
    int (*fdatasync)(int fd);
    int (*close)(int fd);
    int (*unlinkat)(int folder, const char *name);
    int (*release)(int fd); /* makes the descriptor fit for any other call */
} weir_file_calls_t;

/* NULL if the tiers have not been set up on this node. */
WEIR_API const weir_file_calls_t *weir_tier_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
