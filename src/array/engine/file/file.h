/* The engine of `.weir` files. docs/formats/weir.md specifies the format and explains the protocol.
 */
#ifndef WEIR_FILE_FILE_H
#define WEIR_FILE_FILE_H

#include <weir/engine.h>

enum { SYNC_NONE, SYNC_COMMIT, SYNC_AUTO };

typedef struct file_settings {
    const char *mode; /* NULL if not given, since `rewind` then implies append */
    uint64_t rewind;
    uint64_t keep;
    int sync;
    uint64_t subfiles;
    uint64_t stripe_count, stripe_size;
    bool adaptive;
    bool async;
    bool tier;
    uint64_t budget;
    const char *codec;
    const char *tile;
    uint64_t threads;
    bool statistics;
    double timeout;
} file_settings_t;

extern const weir_engine_t file_engine;
extern const weir_engine_writer_t file_writer;
extern const weir_engine_reader_t file_reader;

#endif
