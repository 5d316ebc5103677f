#include "tier/core/core.h"

#define MARK "/weir-tier."
#define HEADING "weir-tier journal 1\n"

static bool parse_id(const char *name, uint64_t *id)
{
    *id = strtoull(name, NULL, 16);
    return strspn(name, "0123456789abcdef") == 16 && !name[16];
}

link_t link_parse(const node_t *node, const char *target)
{
    link_t link = {.tier = -1};
    const char *name = last_name(target);
    if (*target != '/' || !parse_id(name, &link.id))
        return link;
    const char *folder = memrchr(target, '/', (size_t)(name - 1 - target));
    if (!folder || strncmp(folder, MARK, strlen(MARK)) != 0)
        return link;
    folder += strlen(MARK);
    snprintf(link.node, sizeof link.node, "%.*s", (int)(name - 1 - folder), folder);
    if (!*link.node || *link.node == '.')
        return link;
    link.kind = strcmp(link.node, node->settings->node) == 0 ? LINK_OWN : LINK_FOREIGN;
    for (int tier = 0; tier < node->settings->tier_count; tier++)
        if (strcmp(target, copy_path(node, tier, link.id).s) == 0)
            link.tier = tier;
    return link;
}

link_t link_read(const node_t *node, int at, const char *path)
{
    char target[2 * ROOT_MAX];
    errno = 0;
    ssize_t length = readlinkat(at, path, target, sizeof target - 1);
    target[MAX(length, 0)] = '\0';
    return length > 0 ? link_parse(node, target) : (link_t){.tier = -1};
}

path_t copy_path(const node_t *node, int tier, uint64_t id)
{
    return path_of("%s/" ID, node->settings->tiers[tier].path, id);
}

path_t draft_path(const char *path, uint64_t id)
{
    return path_of("%.*s" OWN_PREFIX "-" ID, (int)(last_name(path) - path), path, id);
}

bool is_draft(const char *name)
{
    uint64_t id;
    return *name == '.' && strncmp(name, OWN_PREFIX "-", sizeof OWN_PREFIX) == 0 &&
           parse_id(name + sizeof OWN_PREFIX, &id);
}

path_t record_path(const node_t *node, uint64_t id)
{
    return path_of("%s/journal/" ID, node->state, id);
}

uint64_t stamp_of(const struct stat *info)
{
    return (uint64_t)info->st_mtim.tv_sec * 1000000000 + (uint64_t)info->st_mtim.tv_nsec +
           ((uint64_t)info->st_size << 32 | (uint64_t)info->st_size >> 32);
}

bool record_read(const node_t *node, uint64_t id, record_t *record)
{
    char text[PATH_MAX + 512];
    *record = (record_t){.id = id};
    int fd = open(record_path(node, id).s, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    close_quietly(fd);
    if (size < 0)
        return false;
    text[size] = '\0';
    bool is_ours = strncmp(text, HEADING, strlen(HEADING) - 2) == 0;
    errno = is_ours && strtol(text + strlen(HEADING) - 2, NULL, 10) > 1 ? EPROTO : EBADMSG;
    if (strncmp(text, HEADING, strlen(HEADING)) != 0 || text[size - 1] != '\n')
        return false;
    text[size - 1] = '\0';
    char *job = text + strlen(HEADING);
    uint64_t numbers[3 + TIERS_MAX];
    for (int i = 0; i < 3 + TIERS_MAX; i++)
        numbers[i] = strtoull(job, &job, 16);
    const char *path = *job++ == '\n' ? strchr(job, '\n') : NULL;
    if (!path || path[1] != '/')
        return false;
    *record = (record_t){id, numbers[0], numbers[1], numbers[2], .path = path_of("%s", path + 1)};
    memcpy(record->stamps, numbers + 3, sizeof record->stamps);
    snprintf(record->job, sizeof record->job, "%.*s", (int)(path - job), job);
    return true;
}

bool record_write(const node_t *node, const record_t *record, bool durable)
{
    char text[PATH_MAX + 512];
    const uint64_t *stamps = record->stamps;
    int size = snprintf(text, sizeof text,
                        HEADING ID " " ID " " ID " " ID " " ID " " ID " " ID "\n%s\n%s\n",
                        record->flags, record->error, record->successor, stamps[0], stamps[1],
                        stamps[2], stamps[3], record->job, record->path.s);
    path_t path = record_path(node, record->id), draft = path_of("%s.new", path.s);
    int fd = open(draft.s, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = fd >= 0 && write(fd, text, (size_t)size) == size && (!durable || fsync(fd) == 0);
    close_quietly(fd);
    /* ext4 writes a file to the device when it is renamed over another, but not when they swap. */
    if (written && !durable &&
        renameat2(AT_FDCWD, draft.s, AT_FDCWD, path.s, RENAME_EXCHANGE) == 0) {
        unlink(draft.s);
        return true;
    }
    return written && rename(draft.s, path.s) == 0 &&
           (!durable || sync_path(path_of("%s/journal", node->state).s));
}

int record_tier(const node_t *node, record_t *record)
{
    if (record->flags & (DRAINED | REMOVED))
        return SLOW;
    link_t link = link_read(node, AT_FDCWD, record->path.s);
    if (link.kind == LINK_OWN && link.id == record->id) {
        errno = ENXIO; /* if that tier is no longer configured */
        return link.tier;
    }
    /* Its mover may have been killed just after the rename. */
    struct stat info;
    if (lstat(record->path.s, &info) != 0)
        return -1;
    errno = ENOENT;
    if (info.st_ino != record->successor)
        return -1;
    sync_path(folder_of(record->path.s).s);
    record->flags |= DRAINED;
    record_write(node, record, false);
    return SLOW;
}

bool record_meet(const node_t *node, uint64_t id, const char *path, record_t *record)
{
    if (record_read(node, id, record) && record_tier(node, record) >= 0)
        return true;
    if (*path != '/')
        return false;
    if (record->path.s[0] && strcmp(draft_path(path, id).s, draft_path(record->path.s, id).s) != 0)
        unlink(draft_path(record->path.s, id).s);
    record->path = path_of("%s", path);
    record->successor = 0; /* since the link stands */
    return record_write(node, record, false);
}

bool next_id(DIR *listing, uint64_t *id)
{
    if (!listing)
        return false;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (parse_id(entry->d_name, id))
            return true;
    closedir(listing);
    return false;
}

DIR *journal_list(const node_t *node)
{
    return opendir(path_of("%s/journal", node->state).s);
}
