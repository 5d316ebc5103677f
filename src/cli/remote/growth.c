#include "cli/remote/growth.h"

#include <stdlib.h>
#include <string.h>

/* As a reader does, it takes the writer for dead if its claim is absent, or stays the same for a
 * minute; or for 2 s, if it is a minute old. A full stop now and then shows if the caller is gone.
 */
#define WATCH                                                                                      \
    "signature() { { cat head-*; wc -c index-*; } 2>&1 | cksum | cut -d' ' -f1; }\n"               \
    "pulse= silent=0\n"                                                                            \
    "while now=$(signature); [ \"$now\" = \"$known\" ]; do\n"                                      \
    "  beat=$(cat claim-* 2>/dev/null | cksum)\n"                                                  \
    "  if [ \"$beat\" = \"$pulse\" ]; then silent=$((silent + 1)); else pulse=$beat silent=0; "    \
    "fi\n"                                                                                         \
    "  if [ $silent -ge 120 ] || { [ $silent -ge 4 ] && [ -z \"$(find . -name 'claim-*' -mmin "    \
    "-1)\" ]; }\n"                                                                                 \
    "  then echo lost; exit; fi\n"                                                                 \
    "  printf . && sleep 0.5 || exit\n"                                                            \
    "done\n"                                                                                       \
    "echo \"$now\""

static weir_status_t await_far(growth_t *growth, const transfer_t *transfer)
{
    weir_buffer_t script = {0};
    text_add_word(&script, "cd ", transfer->from.path);
    text_add(&script, " || exit; known=%ld\n" WATCH, growth->begun ? growth->signature : -1);
    char *reply;
    weir_status_t status = link_run(&transfer->link, true, &script, &reply);
    growth->writer_lost = strstr(reply, "lost") != NULL;
    growth->signature = strtol(reply + strspn(reply, "."), NULL, 10);
    free(reply);
    return status;
}

weir_status_t open_near(source_t *source, const char *path)
{
    weir_buffer_t location = {0};
    text_add(&location, "file:");
    text_add_escaped(&location, path);
    weir_status_t status = source_open(source, (const char *)location.data, SOURCE_QUIET);
    weir_buffer_free(&location);
    return status;
}

static weir_status_t await_near(growth_t *growth, const transfer_t *transfer)
{
    source_t *source = &growth->source;
    weir_status_t status =
        growth->begun ? source_next(source) : open_near(source, transfer->from.path);
    growth->writer_lost = source->writer == WRITER_LOST;
    if (status == WEIR_END)
        return WEIR_OK;
    TRY(status);
    TRY(weir_step_count(source->reader, &source->count));
    /* The copy goes on even if the newest step is damaged, or no longer kept by now. */
    if (source->count > source->next_index &&
        source_seek(source, source->count - 1) == WEIR_CANCELLED)
        return WEIR_CANCELLED;
    return WEIR_OK;
}

weir_status_t growth_await(growth_t *growth, const transfer_t *transfer)
{
    weir_status_t status = (transfer->from.far ? await_far : await_near)(growth, transfer);
    growth->begun = true;
    return status;
}

void growth_free(growth_t *growth)
{
    source_close(&growth->source);
}
