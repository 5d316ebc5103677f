/* The tasks of a run whose shepherd has died. Nobody would see them end, so they cannot count. */
#include <stdlib.h>
#include <string.h>

#include "flow/run/past.h"
#include "flow/run/strays.h"

/* A copy of a run's folder has the tags of the original's jobs. */
static bool is_of_another_folder(const attempt_record_t *record, const char *folder)
{
    static const char key[] = "WEIR_RUN=";
    const char *own = folder;
    for (const char *const *setting = record->environment; *setting; setting++)
        own = strncmp(*setting, key, strlen(key)) == 0 ? *setting + strlen(key) : own;
    return is_other_file(own, folder);
}

const char *slurm_launcher(const started_t *started, const char *folder)
{
    static const char *const launchers[] = {"srun", "sbatch"};
    const attempt_record_t *record = &started->record;
    for (size_t i = 0; i < COUNT_OF(launchers) && started->carrier == record->attempt; i++)
        if (strcmp(record->launcher, launchers[i]) == 0 && !is_of_another_folder(record, folder))
            return launchers[i];
    return NULL;
}

typedef struct search {
    const char *folder;
    uint64_t mark;
    ARRAY_OF(const char *) launchers; /* by attempt, from 1; NULL once it has ended */
    scratch_t memory;
} search_t;

static weir_status_t take_record(void *context, weir_cursor_t in)
{
    search_t *search = context;
    uint8_t kind = weir_cursor_u8(&in);
    if (kind == ENTRY_RUN)
        search->mark = weir_cursor_u64(&in);
    uint64_t ended = kind == ENTRY_ENDED ? ending_decode(&in).id : 0;
    if (ended > 0 && ended <= search->launchers.count)
        search->launchers.items[ended - 1] = NULL;
    if (kind != ENTRY_STARTED)
        return WEIR_OK;
    scratch_reset(&search->memory);
    started_t started = started_decode(&in, &search->memory);
    return ARRAY_PUSH(search->launchers, slurm_launcher(&started, search->folder)) ? WEIR_OK
                                                                                   : fail_memory();
}

weir_status_t orphans_end(const char *folder)
{
    strays_kill(folder, NULL, NULL);
    search_t search = {.folder = folder};
    uint64_t size;
    weir_status_t status =
        journal_read(path_of(JOURNAL_FILE, folder).s, take_record, &search, &size);
    for (size_t i = 0; i < search.launchers.count && status == WEIR_OK; i++)
        if (search.launchers.items[i])
            status = weir_launch_cancel(WEIR_LAUNCH(.launcher = search.launchers.items[i],
                                                    .tag = attempt_tag(search.mark, i + 1).s));
    free((void *)search.launchers.items);
    scratch_free(&search.memory);
    return status;
}
