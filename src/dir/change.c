/* The calls that change entries and delegations. */
#include <inttypes.h>
#include <string.h>

#include "dir/dir.h"

static weir_status_t fail_refused(const weir_keeper_request_t *request, const outcome_t *outcome)
{
    const char *path = request->path;
    if (request->verb == WEIR_KEEPER_DELEGATE)
        return fail(WEIR_BUSY, "cannot delegate '%s': remove what is at or below it first", path);
    if (request->verb == WEIR_KEEPER_RECLAIM)
        return fail(WEIR_NOT_FOUND, "'%s' is not delegated", path);
    if (!outcome->entry)
        return fail_absent(outcome->mount, path);
    if (request->verb == WEIR_KEEPER_CREATE)
        return fail(WEIR_BUSY, "'%s' exists already", path);
    if (request->verb == WEIR_KEEPER_REMOVE)
        return fail(WEIR_BUSY, "cannot remove '%s' while it has members (%zu)", path,
                    outcome->entry->member_count);
    return fail(WEIR_BUSY, "'%s' is at epoch %" PRIu64 ", not %" PRIu64, path,
                outcome->entry->epoch, request->number);
}

weir_status_t check_metadata(weir_bytes_t metadata, size_t limit)
{
    if (metadata.size > limit)
        return fail(WEIR_INVALID, "%zu bytes of metadata are more than the directory's limit of %s",
                    metadata.size, size_text(limit).s);
    return WEIR_OK;
}

static weir_status_t change(weir_dir_t *dir, weir_keeper_request_t request,
                            const weir_dir_entry_t **entry)
{
    if (entry)
        *entry = NULL;
    dir_path_t clean;
    TRY(dir_path_parse(request.path, &clean));
    TRY(check_metadata(request.value, WEIR_DIR_METADATA_MAX));
    request.path = clean.s;
    if (request.verb == WEIR_KEEPER_DELEGATE && !clean.s[1])
        return fail(WEIR_INVALID, "cannot delegate '/': set WEIR_DIRECTORY instead");
    outcome_t outcome;
    weir_status_t status = dir_ask(dir, &request, dir->options.timeout, &outcome);
    if (status == WEIR_OK && !outcome.answer.applied)
        status = fail_refused(&request, &outcome);
    else if (status == WEIR_OK && entry && !outcome.entry) /* removed before a retry was answered */
        status = fail_absent(outcome.mount, clean.s);
    if (entry)
        *entry = weir_dir_entry_retain(outcome.entry);
    outcome_free(&outcome);
    return status;
}

weir_status_t weir_dir_create(weir_dir_t *dir, const char *path, weir_bytes_t metadata,
                              const weir_dir_entry_t **entry)
{
    return change(dir, (weir_keeper_request_t){WEIR_KEEPER_CREATE, path, .value = metadata}, entry);
}

weir_status_t weir_dir_update(weir_dir_t *dir, const char *path, uint64_t epoch,
                              weir_bytes_t metadata, const weir_dir_entry_t **entry)
{
    weir_keeper_request_t request = {WEIR_KEEPER_UPDATE, path, .value = metadata, .number = epoch};
    return change(dir, request, entry);
}

weir_status_t weir_dir_remove(weir_dir_t *dir, const char *path)
{
    return change(dir, (weir_keeper_request_t){.verb = WEIR_KEEPER_REMOVE, .path = path}, NULL);
}

weir_status_t weir_dir_delegate(weir_dir_t *dir, const char *path, const char *location)
{
    if (!location)
        return change(dir, (weir_keeper_request_t){.verb = WEIR_KEEPER_RECLAIM, .path = path},
                      NULL);
    mount_t *mount;
    TRY(dir_mount(dir, location, &mount));
    const char *clean = mount->keeper.location;
    if (strcmp(clean, weir_dir_location(dir)) == 0)
        return fail(WEIR_INVALID, "the directory %s cannot delegate to itself", clean);
    weir_bytes_t value = {clean, strlen(clean) + 1};
    return change(dir, (weir_keeper_request_t){WEIR_KEEPER_DELEGATE, path, .value = value}, NULL);
}
