#include "array/engine/bp/bp.h"

#define SETTING(field) offsetof(bp_settings_t, field)

static const weir_option_t options[] = {
    {"format", WEIR_OPTION_CHOICE, WEIR_FOR_BOTH, SETTING(format), "bp3", "bp3|bp4|bp5",
     "bp3 is ADIOS 1's; the others take the adios2 plugin. Readers go by the content, if any"},
    {"mode", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(mode), "create", "create|append|update",
     "append adds steps to an old file; update first adds to its last step"},
    {"group", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, SETTING(group), NULL, NULL,
     "the ADIOS group to write, by default weir; or the only one to read"},
    {"order", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(order), "c", "c|fortran",
     "the language that a new file says it was written from"},
    {"subfiles", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(subfiles), NULL, NULL,
     "the number of data files in NAME.bp.dir; by default none, or with adaptive one a rank"},
    {"adaptive", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, SETTING(adaptive), "off", NULL,
     "move the ranks of slow subfiles to fast ones"},
    {"stripe_count", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, SETTING(stripe_count), NULL, NULL,
     "the Lustre targets that a new file, or each new subfile, is striped over"},
    {"stripe_size", WEIR_OPTION_SIZE, WEIR_FOR_WRITER, SETTING(stripe_size), NULL, NULL,
     "write in whole stripes of this size; 1MiB with stripe_count"},
    {"codec", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(codec), "none", NULL,
     "zlib, for all variables or some, as in zlib:5|mask=none"},
    {"stats", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(statistics), "on", "on|minmax|off",
     "store each block's minimum and maximum, and with on its count and sums"},
    {"breaks", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, SETTING(breaks), NULL, NULL,
     "store histograms with these break points, as in T:0;10;20|P:1;2"},
    {"sync", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(sync), "none", "none|commit",
     "commit: flush to the device at each commit"},
    {"index", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, SETTING(index), "close", "close|commit",
     "commit: write the index at each commit, so that ADIOS can read the file between steps"},
    {"view", WEIR_OPTION_CHOICE, WEIR_FOR_BOTH, SETTING(view), "weir", "weir|adios",
     "adios: keep to ADIOS's model, and tell the rest of the index in bp: attributes"},
    {"unsupported", WEIR_OPTION_CHOICE, WEIR_FOR_READER, SETTING(unsupported), "refuse",
     "refuse|skip", "skip: leave out what Weir cannot hold, with a warning"},
    {0},
};

const weir_engine_t bp_engine = {
    .size = sizeof(weir_engine_t),
    .name = "bp",
    .stores = true,
    .options = options,
    .settings_size = sizeof(bp_settings_t),
    .writer = &bp_writer,
    .reader = &bp_reader,
};
