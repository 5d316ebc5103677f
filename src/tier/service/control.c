/* What users ask of a node. All of it works with no service running. */

#include "tier/service/service.h"

typedef struct report {
    weir_tier_report_t public;
    scratch_t memory;
    const weir_tier_usage_t *tiers[TIERS_MAX];
    weir_tier_usage_t usages[TIERS_MAX];
    ARRAY_OF(const weir_tier_file_t *) files;
    settings_t settings;
} report_t;

/* The caller leaves, even after a failure. */
static weir_status_t enter(node_t *node, const char *state)
{
    bypass(1);
    *node = (node_t){0};
    if (node_map(node, state))
        return WEIR_OK;
    if (errno != ENOENT)
        return fail_errno("cannot use the tiers' state in %s", node_state(state).s);
    return fail(WEIR_NOT_FOUND, "%s has no tiers; start `weir tier serve FILE`",
                node_state(state).s);
}

static weir_status_t leave(node_t *node, weir_status_t status)
{
    node_unmap(node);
    bypass(-1);
    return status;
}

static weir_status_t set_environment(const node_t *node)
{
    path_t library, path = path_beside(weir_version(), "weir/tier/preload.so");
    if (!realpath(path.s, library.s))
        return fail_errno("cannot find %s", path.s);
    if (strpbrk(library.s, " :"))
        return fail(WEIR_UNSUPPORTED, "LD_PRELOAD cannot name %s, which has a space or colon",
                    library.s);
    if (!service_runs(node))
        log_warning("no service is running in %s, so files stay on this node until `weir tier "
                    "serve` or `weir tier flush`",
                    node->state);
    const char *others = getenv("LD_PRELOAD");
    path = others && *others ? path_of("%s:%s", others, library.s) : library;
    if (others && strstr(others, library.s))
        path = path_of("%s", others);
    if (setenv("LD_PRELOAD", path.s, 1) != 0 || setenv("WEIR_TIER_STATE", node->state, 1) != 0)
        return fail_memory();
    return WEIR_OK;
}

weir_status_t weir_tier_preload(const char *state)
{
    node_t node;
    weir_status_t status = enter(&node, state);
    return leave(&node, status == WEIR_OK ? set_environment(&node) : status);
}

weir_status_t weir_tier_stage(const char *state, const char *path)
{
    node_t node;
    weir_status_t status = enter(&node, state);
    return leave(&node, status == WEIR_OK ? cache_stage(&node, path) : status);
}

/* False unless the file is held. The texts last as the record and the node do. */
static bool describe(const node_t *node, uint64_t id, record_t *record, weir_tier_file_t *file)
{
    if (!record_read(node, id, record) || record->flags & (DRAINED | REMOVED))
        return false;
    *file = (weir_tier_file_t){.path = record->path.s, .job = record->job};
    int tier = newest_copy(node, id);
    int fd = tier < 0 ? -1 : open(copy_path(node, tier, id).s, O_RDONLY | O_CLOEXEC);
    struct stat info;
    if (fd >= 0 && fstat(fd, &info) == 0) {
        file->bytes = (uint64_t)info.st_size;
        /* A lock that is long in coming shows no writer: the slow tier may delay the service. */
        bool is_locked = slot_try(node, id, 1);
        file->open = !is_unused(fd, F_RDLCK);
        if (is_locked)
            slot_unlock(node, id);
    }
    close_quietly(fd);
    file->tier = tier < 0 ? NULL : node->settings->tiers[tier].name;
    if (record->error == ENODATA)
        file->error = "its copy is gone, as after a reboot; remove the name";
    else if (record->error && record->error != ENOENT) /* for which the service searches */
        file->error = strerror((int)record->error);
    return true;
}

static weir_status_t fill(const node_t *node, report_t *report)
{
    const live_t *live = node->live;
    report->settings = live->settings;
    for (int i = 0; i < report->settings.tier_count; i++) {
        report->usages[i] =
            (weir_tier_usage_t){report->settings.tiers[i].name, tier_count(node, i, UINT64_MAX),
                                report->settings.tiers[i].capacity};
        report->tiers[i] = &report->usages[i];
    }
    bool whole = true;
    uint64_t id;
    for (DIR *listing = journal_list(node); next_id(listing, &id);) {
        record_t record;
        weir_tier_file_t file;
        if (!describe(node, id, &record, &file))
            continue;
        const char **texts[] = {&file.path, &file.job, &file.tier, &file.error};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            whole &= !*texts[i] || (*texts[i] = scratch_text(&report->memory, *texts[i]));
        const weir_tier_file_t *kept = scratch_copy(&report->memory, &file, sizeof file);
        whole &= kept && ARRAY_PUSH(report->files, kept);
    }
    bool serving = service_runs(node);
    report->public = (weir_tier_report_t){report->settings.node,
                                          serving,
                                          (weir_level_t)live->load,
                                          serving ? live->share : 0,
                                          live->drained,
                                          live->spills,
                                          live->hits,
                                          (size_t)report->settings.tier_count,
                                          report->files.count,
                                          report->tiers,
                                          report->files.items};
    return whole ? WEIR_OK : fail_memory();
}

weir_status_t weir_tier_report(const char *state, const weir_tier_report_t **report)
{
    node_t node;
    report_t *made = calloc(1, sizeof *made);
    weir_status_t status = enter(&node, state);
    if (status == WEIR_OK)
        status = made ? fill(&node, made) : fail_memory();
    *report = status == WEIR_OK ? &made->public : NULL;
    if (status != WEIR_OK)
        weir_tier_report_free((weir_tier_report_t *)made);
    return leave(&node, status);
}

void weir_tier_report_free(const weir_tier_report_t *report)
{
    report_t *made = (report_t *)report;
    if (!made)
        return;
    scratch_free(&made->memory);
    free(made->files.items);
    free(made);
}

/* WEIR_TIMEOUT while the file is on its way. */
static weir_status_t outcome(const node_t *node, uint64_t id)
{
    record_t record;
    weir_tier_file_t file;
    if (!describe(node, id, &record, &file))
        return WEIR_OK;
    if (file.error)
        return fail(WEIR_IO, "cannot drain %s: %s", file.path, file.error);
    if (file.open)
        return fail(WEIR_BUSY, "%s is open for writing, and drains once it is closed", file.path);
    return fail(WEIR_TIMEOUT, "%s has not drained yet", file.path);
}

static weir_status_t flush(const node_t *node, double deadline)
{
    ARRAY_OF(uint64_t) ids = {0};
    failure_t failure = {0};
    uint64_t id;
    for (DIR *listing = journal_list(node); next_id(listing, &id);) {
        record_t record;
        failure_keep(&failure, ARRAY_PUSH(ids, id) ? WEIR_OK : fail_memory());
        if (!slot_try(node, id, 1))
            continue;
        if (record_read(node, id, &record) && record.error) { /* have it tried again now */
            record.error = 0;
            record_write(node, &record, false);
        }
        slot_unlock(node, id);
    }
    service_t *service = NULL;
    for (size_t i = 0; i < ids.count;) {
        node->live->hurry_until = tier_now() + 1;
        weir_status_t status = outcome(node, ids.items[i]);
        if (status != WEIR_TIMEOUT || tier_now() > deadline) {
            failure_keep(&failure, status);
            i++;
        } else if (service) {
            weir_tier_serve(service, 0.01);
        } else if (service_runs(node)) {
            tier_sleep(0.01);
        } else if ((status = service_open(&service, NULL, node->state)) != WEIR_OK &&
                   status != WEIR_BUSY) {
            failure_keep(&failure, status);
            break;
        }
    }
    if (service)
        scan_journal(service); /* frees the tiers */
    node->live->hurry_until = 0;
    weir_tier_close(service);
    free(ids.items);
    return failure_raise(&failure);
}

weir_status_t weir_tier_flush(const char *state, double timeout)
{
    node_t node;
    weir_status_t status = enter(&node, state);
    return leave(&node, status == WEIR_OK ? flush(&node, clock_deadline(timeout)) : status);
}
