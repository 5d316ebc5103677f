#include "array/engine/file/file.h"

#define SETTING(field) offsetof(file_settings_t, field)

static const weir_option_t options[] = {
    {"mode", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(mode), NULL, NULL,
     "create (the default) replaces an old file at the first commit; append adds to it"},
    {"rewind", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(rewind), NULL, NULL,
     "keep this many steps of the old file, then append"},
    {"keep", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(keep), NULL, NULL,
     "keep only the last so many steps; by default all"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(sync), "auto", "none|commit|auto",
     "commit: flush to the device at each commit; auto: only with keep"},
    {"async", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, SETTING(async), "off", NULL,
     "a commit returns once the step is buffered, and a thread writes it"},
    {"budget", WEIR_OPTION_SIZE, WEIR_FOR_WRITER, SETTING(budget), NULL, NULL,
     "with async, the most bytes that a rank buffers; by default two steps"},
    {"subfiles", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(subfiles), NULL, NULL,
     "the number of data files; by default one for each node"},
    {"stripe_count", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(stripe_count), NULL, NULL,
     "the Lustre targets that each data file is striped over"},
    {"stripe_size", WEIR_OPTION_SIZE, WEIR_FOR_WRITER, SETTING(stripe_size), NULL, NULL,
     "write in whole stripes of this size; 1MiB where nodes share a data file"},
    {"adaptive", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, SETTING(adaptive), "off", NULL,
     "move blocks from slow data files to fast ones"},
    {"tier", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, SETTING(tier), "off", NULL,
     "write data to this node's fast tiers, which `weir tier serve` drains"},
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
