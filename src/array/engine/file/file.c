#include "array/engine/file/file.h"

#define SETTING(field) offsetof(file_settings_t, field)

static const weir_option_t options[] = {
    {"mode", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(mode), NULL, NULL,
     "create (the default) replaces an old file at the first commit; append adds to it"},
    {"rewind", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(rewind), NULL, NULL,
     "keep this many steps of the old file, then append"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(sync), "none", "none|commit",
     "commit: flush to the device at each commit"},
    {"codec", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(codec), "none", NULL,
     "zlib, zstd, lz4 or zfp:ERROR, for all variables or some, as in zstd:3|T=zfp:1e-3"},
    {"tile", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(tile), "auto", NULL,
     "store blocks in tiles, so that any plane reads fast: auto, off, or a shape as 16x16x16"},
    {"threads", WEIR_OPTION_COUNT, WEIR_FOR_BOTH, SETTING(threads), NULL, NULL,
     "the most threads for one read or write; by default the caller's cores, up to 8"},
    {"stats", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, SETTING(statistics), "on", NULL,
     "store each block's minimum, maximum, mean and deviation"},
    {"timeout", WEIR_OPTION_SECONDS, WEIR_FOR_BOTH, SETTING(timeout), "60s", NULL,
     "how long a writer may be silent before it counts as dead"},
    {0},
};

const weir_engine_t file_engine = {
    .size = sizeof(weir_engine_t),
    .name = "file",
    .stores = true,
    .options = options,
    .settings_size = sizeof(file_settings_t),
    .writer = &file_writer,
    .reader = &file_reader,
};
