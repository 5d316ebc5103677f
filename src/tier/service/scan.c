/* Goes through the journal: queues what may drain, and removes what has. Only this file deletes
 * data, and only what is known to be elsewhere or to have been removed. The rest is rescued. */
#include <fts.h>
#include <time.h>

#include "tier/service/service.h"

double age_of(const struct stat *info)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)(now.tv_sec - info->st_ctim.tv_sec) +
                 (double)(now.tv_nsec - info->st_ctim.tv_nsec) * 1e-9;
    return age < 0 ? -age : age;
}

int newest_copy(const node_t *node, uint64_t id)
{
    int tier = node->settings->tier_count - 1;
    while (tier >= 0 && access(copy_path(node, tier, id).s, F_OK) != 0)
        tier--;
    return tier;
}

static void note_error(const node_t *node, record_t *record, uint64_t error)
{
    if (record->error == error)
        return;
    if (error == ENODATA)
        log_warning("%s is lost: its copy is gone from the tier", record->path.s);
    record->error = error;
    record_write(node, record, false);
}

static bool rescue(const node_t *node, const record_t *record, int tier, move_t *move)
{
    const char *home = node_folder(node, record->path.s);
    path_t folder = path_of("%s/weir-rescued.%s", home ? home : node->settings->folders[0].real,
                            node->settings->node);
    path_t path =
        path_of("%s/" ID ".%d-%.200s", folder.s, record->id, tier, last_name(record->path.s));
    mkdir(folder.s, 0700);
    /* Others may be able to put links under these names. */
    int at = open(folder.s, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (at < 0)
        return false;
    unlinkat(at, last_name(path.s), 0);
    move->out = openat(at, last_name(path.s), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    close_quietly(at);
    ssize_t done = move->out < 0 ? -1 : 1;
    while (done > 0)
        done = move_step(move, CHUNK);
    if (done < 0 || fsync(move->out) != 0 || !sync_path(folder.s) || !move_is_fresh(move))
        return false;
    log_warning("%s was moved, removed or written outside `weir tier run`; its copy is kept as %s",
                record->path.s, path.s);
    return true;
}

/* A mover that was killed after its rename leaves a successor and no draft. What has become of the
 * file since, on the slow tier, is its owner's business. */
static bool was_published(const record_t *record)
{
    return record->successor && access(draft_path(record->path.s, record->id).s, F_OK) != 0 &&
           errno == ENOENT;
}

/* Removes the copies other than `current`, which is -1 if the link is gone; then the record. */
static void retire(const node_t *node, record_t *record, int current)
{
    bool remains = false, has_moved = current >= 0 || was_published(record);
    for (int tier = 0; tier < node->settings->tier_count; tier++) {
        path_t copy = copy_path(node, tier, record->id);
        unlink(path_of("%s.new", copy.s).s);
        move_t move = {.in = open(copy.s, O_RDONLY | O_CLOEXEC), .out = -1};
        if (move.in < 0 && errno == ENOENT)
            continue;
        bool is_idle =
            tier != current && is_unused(move.in, F_WRLCK) && fstat(move.in, &move.before) == 0;
        bool is_spent = record->flags & REMOVED || !move.before.st_size ||
                        (has_moved && record->stamps[tier] == stamp_of(&move.before));
        if (is_idle && (is_spent || rescue(node, record, tier, &move)) && unlink(copy.s) == 0)
            node->live->full_until[tier] = 0;
        else
            remains = true;
        if (remains && is_idle && current < 0) /* the rescue failed */
            note_error(node, record, (uint64_t)(errno == ENOENT || errno == ENOTDIR ? EIO : errno));
        move_close(&move);
    }
    if (!remains) {
        unlink(draft_path(record->path.s, record->id).s);
        unlink(record_path(node, record->id).s);
    }
}

/* A change within a tick of the last would leave the file's times as they were. */
static bool is_ready(const node_t *node, const record_t *record, int tier)
{
    struct stat info;
    double settle = tier_now() < node->live->hurry_until ? 0 : node->settings->settle;
    int fd = open(copy_path(node, tier, record->id).s, O_RDONLY | O_CLOEXEC);
    bool ready = fd < 0 || (settle >= 0 && fstat(fd, &info) == 0 &&
                            age_of(&info) > MAX(settle, 0.02) && is_unused(fd, F_RDLCK));
    close_quietly(fd);
    return ready;
}

/* Changes while, and whenever, a program renames a folder. */
static uint64_t folder_moves(const node_t *node)
{
    if (!slot_try(node, FOLDER_MOVES, 0))
        return 0;
    uint64_t moves = slot_of(node, FOLDER_MOVES)->moves + 1;
    slot_unlock(node, FOLDER_MOVES);
    return moves;
}

/* Checks a record against its link. Gives the tier from which the file has yet to drain, or -1.
 * `searched` is folder_moves() before a search that has just ended, or 0. */
static int reconcile(service_t *service, record_t *record, bool retries, uint64_t searched)
{
    const node_t *node = &service->node;
    bool has_copy = newest_copy(node, record->id) >= 0;
    int tier = record_tier(node, record);
    if (tier < 0 && errno != ENOENT && errno != ENOTDIR) {
        note_error(node, record, (uint64_t)errno);
    } else if (tier < 0 && has_copy &&
               (record->error != ENOENT || !searched || searched != folder_moves(node))) {
        /* A link is gone only if it was missed before, in and after an undisturbed search. */
        if (record->error && record->error != ENOENT && !retries)
            return -1;
        service->must_search |= retries || searched || record->error != ENOENT;
        note_error(node, record, ENOENT);
    } else if (tier >= 0 && tier != SLOW && !has_copy) {
        note_error(node, record, ENODATA);
    } else {
        if (tier >= 0 && record->error == ENOENT)
            note_error(node, record, 0);
        retire(node, record, tier);
        return tier == SLOW ? -1 : tier;
    }
    return -1;
}

/* Most records need no word with the slow tier. */
static void examine(service_t *service, record_t *record, bool retries, uint64_t searched)
{
    const node_t *node = &service->node;
    int tier = newest_copy(node, record->id);
    if (record->flags & (DRAINED | REMOVED) || record->error == ENOENT ||
        (tier < 0 ? retries || !record->error : tier > 0 && record->stamps[tier]))
        tier = reconcile(service, record, retries, searched);
    waiting_t waiting = {record->id, ""};
    memcpy(waiting.job, record->job, sizeof waiting.job);
    if (tier >= 0 && (retries || !record->error) && is_ready(node, record, tier))
        (void)ARRAY_PUSH(service->queue, waiting);
}

/* Finds the links that were renamed unseen, in one walk for all. */
static bool search(const node_t *node)
{
    char *roots[FOLDERS_MAX + 1] = {0};
    for (int i = 0; i < node->settings->folder_count; i++)
        roots[i] = node->live->settings.folders[i].real;
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool whole = walk;
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_SL || is_draft(entry->fts_name))
            continue;
        link_t link = link_read(node, AT_FDCWD, entry->fts_path);
        record_t record;
        if (link.kind != LINK_OWN)
            continue;
        if (!slot_try(node, link.id, 1)) {
            whole = false;
            continue;
        }
        if (link_read(node, AT_FDCWD, entry->fts_path).id == link.id)
            record_meet(node, link.id, entry->fts_path, &record);
        slot_unlock(node, link.id);
    }
    if (walk)
        fts_close(walk);
    return whole;
}

/* What a program left that was killed as it wrote a record. */
static void sweep_journal(const node_t *node)
{
    DIR *listing = journal_list(node);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char *end;
        uint64_t id = strtoull(entry->d_name, &end, 16);
        if (strcmp(end, ".new") == 0 && slot_try(node, id, 0)) {
            unlinkat(dirfd(listing), entry->d_name, 0);
            slot_unlock(node, id);
        }
    }
    if (listing)
        closedir(listing);
}

void scan_journal(service_t *service)
{
    const node_t *node = &service->node;
    uint64_t searched = service->must_search ? folder_moves(node) : 0;
    bool is_put_off = service->must_search && !(searched && search(node));
    searched = is_put_off ? 0 : searched;
    bool retries = tier_now() > service->retry_due;
    service->retry_due = retries ? tier_now() + 10 : service->retry_due;
    if (retries)
        sweep_journal(node);
    service->queue.count = service->admitted = 0;
    service->holds = false;
    service->must_search = is_put_off;
    for (int i = 0; i < service->job_count; i++)
        service->jobs[i].next = 0;
    uint64_t id;
    for (DIR *listing = journal_list(node); next_id(listing, &id);) {
        record_t record;
        service->holds = true;
        if (!slot_try(node, id, 0))
            continue;
        if (record_read(node, id, &record))
            examine(service, &record, retries, searched);
        else if (errno == EBADMSG && newest_copy(node, id) < 0)
            unlink(record_path(node, id).s);
        slot_unlock(node, id);
    }
}

/* Gives up the files that other nodes ask for, at once and even if they are open. */
void scan_mail(service_t *service)
{
    const node_t *node = &service->node;
    for (int i = 0; i < node->settings->folder_count; i++) {
        uint64_t id;
        int box = open_mailbox(node, i);
        DIR *listing = box < 0 ? NULL : fdopendir(box);
        if (!listing)
            close_quietly(box);
        while (next_id(listing, &id)) {
            if (!slot_try(node, id, 1)) {
                service->mail_due = 0;
                continue;
            }
            if (move_now(node, id, SLOW) || access(record_path(node, id).s, F_OK) != 0)
                unlinkat(box, path_of(ID, id).s, 0);
            else if (errno == ENOENT)
                service->must_search = true;
            slot_unlock(node, id);
        }
    }
}

/* A crash of the node may have left a copy with no record, or with a damaged one. */
weir_status_t scan_recover(service_t *service)
{
    const node_t *node = &service->node;
    uint64_t id;
    bool is_later = false;
    for (int tier = 0; tier < node->settings->tier_count; tier++) {
        for (DIR *listing = opendir(node->settings->tiers[tier].path); next_id(listing, &id);) {
            record_t record;
            if (!slot_try(node, id, 1))
                continue;
            int error = record_read(node, id, &record) ? 0 : errno;
            is_later |= error == EPROTO;
            if ((error == ENOENT || error == EBADMSG) && newest_copy(node, id) >= 0) {
                record = (record_t){id, .error = ENOENT, .path = {"/unknown"}};
                service->must_search = record_write(node, &record, false);
            }
            slot_unlock(node, id);
        }
        tier_count(node, tier, UINT64_MAX);
    }
    if (is_later)
        return fail(WEIR_UNSUPPORTED, "the journal in %s is from a later Weir", node->state);
    return WEIR_OK;
}
