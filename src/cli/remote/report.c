#include "cli/remote/report.h"

#include <stdlib.h>
#include <string.h>

#include <weir/parts.h>

#include "cli/remote/growth.h"

/* As it was typed, but for options and final slashes. */
static char *far_name(const char *label)
{
    const char *options = strrchr(label, '?');
    size_t length = options && strchr(options, '=') ? (size_t)(options - label) : strlen(label);
    while (label[length - 1] == '/')
        length--;
    return text_of("%.*s", (int)length, label);
}

static void report_end(const transfer_t *transfer, unsigned side, uint64_t first, uint64_t end,
                       const char *const *variables)
{
    bool reads = side == WEIR_FOR_READER;
    place_t place = reads ? transfer->from : transfer->to;
    char *name = place.far ? far_name(reads ? transfer->from_label : transfer->to_label)
                           : realpath(place.path, NULL);
    if (name)
        weir_report_steps(name, side, first, end, variables);
    free(name);
}

/* The variables of the newest step stand for those of all. */
void report_steps(const transfer_t *transfer, uint64_t first, uint64_t end)
{
    if (first >= end || !getenv("WEIR_RUN"))
        return;
    source_t near = {0};
    bool known =
        open_near(&near, (transfer->to.far ? transfer->from : transfer->to).path) == WEIR_OK &&
        source_seek(&near, end - 1) == WEIR_OK;
    size_t count = known ? near.step->variable_count : 0;
    const char **names = must(calloc(count + 1, sizeof *names));
    for (size_t i = 0; i < count; i++)
        names[i] = near.step->variables[i]->name;
    report_end(transfer, WEIR_FOR_READER, first, end, count ? names : WORDS(""));
    report_end(transfer, WEIR_FOR_WRITER, first, end, NULL);
    free((void *)names);
    source_close(&near);
}

void report_far_source(const transfer_t *transfer)
{
    if (transfer->from.far)
        report_end(transfer, WEIR_FOR_READER, 0, 1, WORDS(""));
}

void report_far_destination(const transfer_t *transfer)
{
    if (transfer->to.far)
        report_end(transfer, WEIR_FOR_WRITER, 0, 1, NULL);
}
