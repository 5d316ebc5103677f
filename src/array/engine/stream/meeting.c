#include "array/engine/stream/meeting.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/dir.h>

#include "array/engine/stream/claim.h"

/* The entry's metadata. */
static const weir_bytes_t stream_mark = {"stream 1", 8};

struct meeting {
    char path[WEIR_DIR_PATH_MAX + 1]; /* so that the directory refuses one that was cut short */
    weir_dir_t *dir;

    /* A writer's. If it was stopped for longer than its lease, the thread joins again. */
    weir_contact_t contact;
    weir_dir_lease_t *lease;
    weir_dir_watch_t *watch;
    sem_t dropped;
    atomic_bool closing;
    bool started;
    pthread_t thread;
};

static weir_status_t check_is_stream(weir_status_t status, const weir_dir_entry_t *entry)
{
    if (entry)
        status = bytes_equal(entry->metadata, stream_mark)
                     ? WEIR_OK
                     : fail(WEIR_INVALID, "the directory's '%s' is not a stream", entry->path);
    weir_dir_entry_release(entry);
    return status;
}

weir_status_t meeting_open(meeting_t **meeting, const char *name, const stream_settings_t *settings)
{
    *meeting = NULL;
    if (settings->meet != MEET_DIRECTORY)
        return WEIR_OK;
    if (!name[strspn(name, "/")])
        return fail(WEIR_INVALID, "a stream needs a name, as in stream:live");
    if (settings->group)
        return fail(WEIR_INVALID, "group= is for contact files; under meet=directory, whoever may "
                                  "read the directory may read the stream");
    meeting_t *made = *meeting = calloc(1, sizeof *made);
    if (!made)
        return fail_memory();
    sem_init(&made->dropped, 0, 0);
    snprintf(made->path, sizeof made->path, "/%s", name + strspn(name, "/"));
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.timeout = settings->timeout;
    TRY(weir_dir_open(&made->dir, NULL, &options));
    const weir_dir_entry_t *entry;
    weir_status_t status = weir_dir_lookup(made->dir, made->path, &entry);
    return status == WEIR_NOT_FOUND ? WEIR_OK : check_is_stream(status, entry);
}

weir_status_t meeting_find(meeting_t *meeting, weir_contact_t *writer)
{
    const weir_dir_entry_t *entry = weir_dir_cached(meeting->dir, meeting->path);
    bool found = entry && entry->member_count && bytes_equal(entry->metadata, stream_mark);
    if (found)
        *writer = entry->members[0]->contact;
    weir_dir_entry_release(entry);
    return found ? WEIR_OK : fail(WEIR_NOT_FOUND, "the directory has none at '%s'", meeting->path);
}

static weir_status_t join(meeting_t *meeting)
{
    weir_status_t status;
    do { /* the last writer may remove the entry between the two steps */
        const weir_dir_entry_t *entry;
        status = weir_dir_create(meeting->dir, meeting->path, stream_mark, &entry);
        status = check_is_stream(status, entry);
        if (status == WEIR_OK)
            status = weir_dir_join(meeting->dir, meeting->path, "writer", &meeting->contact,
                                   (weir_bytes_t){0}, &meeting->lease);
    } while (status == WEIR_NOT_FOUND);
    return status;
}

static void on_change(const weir_dir_entry_t *entry, void *context)
{
    if (!entry || !entry->member_count)
        sem_post(&((meeting_t *)context)->dropped);
}

static void *stay_joined(void *argument)
{
    meeting_t *meeting = argument;
    for (;;) {
        sem_wait(&meeting->dropped);
        if (meeting->closing)
            return NULL;
        if (meeting_find(meeting, &(weir_contact_t){0}) == WEIR_OK)
            continue;
        weir_dir_leave(meeting->lease);
        meeting->lease = NULL;
        if (join(meeting) != WEIR_OK)
            log_warning("new readers cannot find the stream: %s", weir_last_error());
    }
}

weir_status_t meeting_claim(meeting_t *meeting, weir_endpoint_t *endpoint)
{
    weir_contact_t holder;
    if (meeting_find(meeting, &holder) == WEIR_OK)
        TRY(stream_check_is_gone(&holder));
    snprintf(meeting->contact.address, WEIR_ADDRESS_MAX, "%s", weir_endpoint_address(endpoint));
    meeting->contact.secret = *weir_endpoint_secret(endpoint);
    TRY(join(meeting));
    TRY(weir_dir_watch(meeting->dir, meeting->path, on_change, meeting, &meeting->watch));
    TRY(thread_start(&meeting->thread, "weir-stream-dir", stay_joined, meeting));
    meeting->started = true;
    return WEIR_OK;
}

void meeting_close(meeting_t *meeting)
{
    if (!meeting)
        return;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    weir_dir_unwatch(meeting->watch);
    meeting->closing = true;
    sem_post(&meeting->dropped);
    if (meeting->started)
        pthread_join(meeting->thread, NULL);
    if (meeting->lease && weir_dir_leave(meeting->lease) == WEIR_OK)
        weir_dir_remove(meeting->dir, meeting->path); /* refused if the next writer has come */
    weir_dir_close(meeting->dir);
    sem_destroy(&meeting->dropped);
    free(meeting);
    failure_raise(&earlier);
}
