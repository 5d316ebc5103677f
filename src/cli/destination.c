#include "cli/destination.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/compose.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/team.h"
#include "cli/text.h"

static bool is_stream(const weir_location_t *location)
{
    return strcmp(location->engine, "stream") == 0;
}

static bool is_pool(const weir_location_t *location)
{
    return strcmp(location->engine, "pool") == 0;
}

/* By identity, since hard links and bind mounts give one file several real paths. */
static bool same_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool lies_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool overlaps(const weir_location_t *a, const weir_location_t *b)
{
    if (is_stream(a) || is_pool(a) || is_pool(b))
        return strcmp(a->engine, b->engine) == 0 && strcmp(a->real_path, b->real_path) == 0;
    return a->stores && b->stores &&
           (same_file(a->path, b->path) || lies_within(a->real_path, b->real_path) ||
            lies_within(b->real_path, a->real_path));
}

static bool is_given(const weir_location_t *location, const char *key)
{
    const weir_setting_t *setting = weir_find_setting(location, key);
    return setting && setting->given;
}

static bool keeps_steps(const weir_location_t *location)
{
    return is_given(location, "rewind") ||
           (is_given(location, "mode") &&
            strcasecmp(weir_find_setting(location, "mode")->value, "append") == 0);
}

/* The same stream or pool, with those of its writer's options that a reader needs to reach it. */
static weir_status_t resolve_for_reader(const weir_location_t *location,
                                        weir_resolution_t **resolution)
{
    static const char *const keys[] = {"directory",       "meet",    "transport", "tls_ca",
                                       "tls_certificate", "tls_key", "tls_name"};
    weir_buffer_t options = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!is_given(location, keys[i]))
            continue;
        text_add(&options, "%s%s=", options.size ? "&" : "", keys[i]);
        text_add_escaped(&options, weir_find_setting(location, keys[i])->value);
    }
    weir_status_t status = weir_resolve(location->label, WEIR_FOR_READER,
                                        (const char *)options.data, NULL, resolution);
    weir_buffer_free(&options);
    return status;
}

static weir_status_t count_staged(const weir_location_t *location, uint64_t *steps)
{
    weir_resolution_t *resolution;
    weir_reader_t *reader;
    TRY(resolve_for_reader(location, &resolution));
    weir_status_t status = weir_reader_open(&reader, resolution->text, NULL);
    weir_resolution_free(resolution);
    TRY(status);
    status = weir_step_count(reader, steps);
    (void)weir_reader_close(reader);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static weir_status_t check_unused(const weir_location_t *location)
{
    struct stat about;
    uint64_t steps = 0;
    if (is_pool(location))
        TRY(count_staged(location, &steps));
    if (is_pool(location) ? steps == 0 : !location->stores || lstat(location->path, &about) != 0)
        return WEIR_OK;
    return weir_fail(WEIR_INVALID, "%s exists; add --force to replace it%s", location->path,
                     weir_find_setting(location, "rewind") ? ", or ?mode=append" : "");
}

static weir_status_t resolve_with_codec(const char *name, const char *codec,
                                        weir_resolution_t **resolution)
{
    if (codec && strpbrk(codec, "&,?"))
        return weir_fail(WEIR_INVALID, "--codec takes one value, such as zstd or zfp:1e-3");
    char *overrides = codec ? text_of("codec=%s", codec) : NULL;
    weir_status_t status = weir_resolve(name, WEIR_FOR_WRITER, overrides, NULL, resolution);
    free(overrides);
    TRY(status);
    for (size_t i = 0; codec && i < (*resolution)->location_count; i++)
        if (weir_find_setting((*resolution)->locations[i], "codec"))
            return WEIR_OK;
    return codec ? weir_fail(WEIR_INVALID, "%s takes no codec", name) : WEIR_OK;
}

weir_status_t destination_check(destination_t *destination, const char *name, const char *codec,
                                const weir_location_t *source, bool force)
{
    *destination = (destination_t){0};
    TRY(resolve_with_codec(name, codec, &destination->resolution));
    for (size_t i = 0; i < destination->resolution->location_count; i++) {
        const weir_location_t *location = destination->resolution->locations[i];
        if (overlaps(source, location))
            return weir_fail(WEIR_INVALID, "%s would overwrite the source, %s; choose another name",
                             location->label, source->label);
        if (!force && !keeps_steps(location))
            TRY(check_unused(location));
        if (is_stream(location)) {
            destination->has_stream = true;
            destination->readers = (peer_t){.role = "a reader", .location = location->label};
        }
    }
    return WEIR_OK;
}

weir_status_t destination_open(destination_t *destination)
{
    return weir_writer_open(&destination->writer, destination->resolution->text, team_options());
}

static weir_status_t await_reader(const char *stream)
{
    for (useconds_t pause = 10000;; pause = MIN(pause + pause / 4, 500000)) {
        weir_stream_status_t *report;
        TRY(weir_stream_status(stream, NULL, &report));
        size_t readers = report->reader_count;
        free(report);
        if (readers > 0)
            return WEIR_OK;
        TRY(interrupt_check());
        usleep(pause);
    }
}

weir_status_t destination_await_readers(destination_t *destination)
{
    const weir_resolution_t *resolution = destination->resolution;
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < resolution->location_count; i++) {
        weir_resolution_t *stream = NULL;
        if (is_stream(resolution->locations[i]))
            status = resolve_for_reader(resolution->locations[i], &stream);
        if (stream)
            status = await_reader(stream->text);
        weir_resolution_free(stream);
    }
    return status;
}

weir_status_t destination_restart(destination_t *destination)
{
    const weir_location_t *location = destination->resolution->locations[0];
    if (destination->resolution->location_count > 1 || !weir_find_setting(location, "rewind") ||
        is_given(location, "rewind") || is_given(location, "every"))
        return weir_fail(WEIR_UNSUPPORTED, "%s cannot take a new writer", location->label);
    weir_resolution_t *appending;
    TRY(weir_flush(destination->writer));
    TRY(weir_resolve(location->text, WEIR_FOR_WRITER, "mode=append", NULL, &appending));
    weir_writer_abort(destination->writer);
    weir_status_t status = weir_writer_open(&destination->writer, appending->text, team_options());
    weir_resolution_free(appending);
    return status;
}

weir_status_t destination_finish(destination_t *destination)
{
    weir_counters_t counters = {.size = sizeof counters};
    TRY(weir_writer_counters(destination->writer, &counters));
    if (counters.dropped)
        say("warning: %" PRIu64 " step%s dropped, since the budget was full", counters.dropped,
            plural(counters.dropped));
    if (counters.discarded)
        say("warning: %" PRIu64 " step%s discarded, since no reader was attached",
            counters.discarded, plural(counters.discarded));

    progress_await(destination->has_stream ? &destination->readers : NULL);
    weir_status_t status = weir_writer_close(destination->writer);
    progress_await(NULL);
    destination->writer = NULL;
    return status;
}

void destination_free(destination_t *destination)
{
    if (destination->writer && weir_flush(destination->writer) != WEIR_OK)
        say("warning: the last steps copied are lost: %s", weir_last_error());
    weir_writer_abort(destination->writer);
    weir_resolution_free(destination->resolution);
}
