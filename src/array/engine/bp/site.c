#include "array/engine/bp/site.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/address.h"
#include "array/engine/bp/source.h"

static const char *joined(bp_site_t *site, const char *first, const char *second)
{
    char *text = scratch_take(&site->names, strlen(first) + strlen(second) + 1);
    if (text)
        stpcpy(stpcpy(text, first), second);
    return text;
}

static const char *leaf_of(const bp_site_t *site)
{
    return strrchr(site->path, '/') + 1;
}

bp_subfile_path_t bp_subfile_path(const bp_site_t *site, const char *folder, size_t number)
{
    bp_subfile_path_t path;
    snprintf(path.s, sizeof path.s, "%s/%s.%zu", folder, leaf_of(site), number);
    return path;
}

/* Links are followed, so that the file is replaced and not the link. */
static weir_status_t choose_paths(bp_site_t *site, const char *path)
{
    site->path = address_real_path(path, &site->names);
    if (site->path && *site->path != '/')
        return fail(WEIR_NOT_FOUND, "cannot create it: its folder does not exist");
    if (!site->path || !(site->folder = joined(site, site->path, ".dir")) ||
        !(site->journal_path = joined(site, site->path, BP_JOURNAL_ENDING)) ||
        !(site->draft = joined(site, site->path, ".weir-draft")) ||
        !(site->draft_folder = joined(site, site->draft, ".dir")) ||
        !(site->draft_journal = joined(site, site->draft, "-journal")) ||
        !(site->presence.path = joined(site, site->path, BP_PRESENCE_ENDING)) ||
        !(site->presence.draft = joined(site, site->draft, "-writer")))
        return fail_memory();
    char *copy = scratch_text(&site->names, site->path);
    site->parent = copy ? dirname(copy) : NULL;
    return copy ? WEIR_OK : fail_memory();
}

static bool has_writer(const char *journal)
{
    int fd = open(journal, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_held = fd >= 0 && bp_journal_is_held(fd);
    if (fd >= 0)
        close(fd);
    return is_held;
}

static weir_status_t fail_busy(void)
{
    return fail(WEIR_BUSY, "it has another writer");
}

weir_status_t bp_site_claim(bp_site_t *site, const char *path, const bp_settings_t *settings)
{
    *site = (bp_site_t){.journal.fd = -1,
                        .fd = -1,
                        .sync = settings->sync,
                        .has_presence = settings->index == BP_INDEX_AT_COMMIT &&
                                        settings->end != BP_END_AT_COMMIT,
                        .presence.ends_at_exit = settings->end == BP_END_AT_EXIT,
                        .stripe_count = settings->stripe_count,
                        .stripe_size = settings->stripe_size};
    TRY(choose_paths(site, path));
    struct stat about;
    if (stat(site->path, &about) == 0 && !S_ISREG(about.st_mode))
        return fail(WEIR_INVALID,
                    "it exists and is not a BP3 file; for a BP4 or BP5 folder, give format=");
    /* A file that was made read-only is not to be replaced, though the folder would allow it. */
    if (access(site->path, W_OK) != 0 && errno != ENOENT)
        return fail_errno("cannot replace it");
    site->journal.path = site->journal_path;
    return bp_site_hold_journal(site);
}

/* Every writer starts by holding the draft journal, and holds it on under its lasting name. */
weir_status_t bp_site_hold_journal(bp_site_t *site)
{
    struct stat about;
    int fd = site->journal.fd = open(site->draft_journal, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0 || fstat(fd, &about) != 0)
        return fail_errno("cannot create it");
    if (!bp_journal_hold(fd) || !bp_is_named(fd, site->draft_journal))
        return fail_busy();
    site->is_claimed = true;
    if (has_writer(site->journal_path))
        return fail_busy();
    return !about.st_size || ftruncate(fd, 0) == 0 ? WEIR_OK : fail_errno("cannot create it");
}

void bp_site_drop_journal(bp_site_t *site)
{
    if (site->is_claimed)
        unlink(site->draft_journal);
    if (site->journal.fd >= 0)
        close(site->journal.fd);
    site->is_claimed = false;
    site->journal = (bp_journal_t){-1, site->journal_path, 0};
}

/* Removes the subfiles in a folder, and then the folder unless it holds anything else. */
static void sweep(const bp_site_t *site, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    const char *leaf = leaf_of(site);
    size_t length = strlen(leaf);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strncmp(name, leaf, length) == 0 && name[length] == '.' && name[length + 1] &&
            !name[length + 1 + strspn(name + length + 1, "0123456789")])
            unlinkat(dirfd(folder), name, 0);
    }
    closedir(folder);
    rmdir(path);
}

static weir_status_t move(const char *from, const char *to)
{
    return rename(from, to) == 0 ? WEIR_OK : fail_errno("cannot replace '%s'", to);
}

static weir_status_t make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ? WEIR_OK
                                                     : fail_errno("cannot create '%s'", path);
}

weir_status_t bp_site_stripe(const bp_site_t *site, const char *folder)
{
    if (site->stripe_count == WEIR_UNSET)
        return WEIR_OK;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot open '%s'", folder);
    weir_status_t status = folder_stripe(fd, site->stripe_count, site->stripe_size);
    close(fd);
    return status;
}

static weir_status_t make_file(bp_site_t *site, const char *path)
{
    site->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return site->fd < 0 ? fail_errno("cannot create it") : WEIR_OK;
}

/* A file keeps the stripes of the folder that it was made in, and the user's is left as it is. */
static weir_status_t make_striped_file(bp_site_t *site)
{
    bp_subfile_path_t cradle = bp_subfile_path(site, site->draft_folder, 0);
    TRY(make_folder(site->draft_folder));
    weir_status_t status = bp_site_stripe(site, site->draft_folder);
    if (status == WEIR_OK)
        status = make_file(site, cradle.s);
    if (status == WEIR_OK)
        status = move(cradle.s, site->draft);
    sweep(site, site->draft_folder);
    return status;
}

weir_status_t bp_site_create(bp_site_t *site, size_t subfiles)
{
    site->is_draft = true;
    site->subfiles = subfiles;
    unlink(site->draft); /* of a writer that was killed */
    sweep(site, site->draft_folder);
    if (!subfiles)
        return site->stripe_count == WEIR_UNSET ? make_file(site, site->draft)
                                                : make_striped_file(site);
    TRY(make_file(site, site->draft));
    TRY(make_folder(site->draft_folder));
    return bp_site_stripe(site, site->draft_folder);
}

const char *bp_site_data_path(bp_site_t *site, bool of_draft)
{
    if (!site->subfiles)
        return of_draft ? site->draft : site->path;
    return joined(site, of_draft ? site->draft_folder : site->folder, leaf_of(site) - 1);
}

weir_status_t bp_site_flush(const bp_site_t *site, int fd, const char *path)
{
    return !site->sync || fsync(fd) == 0 ? WEIR_OK : fail_errno("cannot flush '%s'", path);
}

static weir_status_t flush_folder(const bp_site_t *site, const char *path)
{
    if (!site->sync)
        return WEIR_OK;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot flush '%s'", path);
    weir_status_t status = bp_site_flush(site, fd, path);
    close(fd);
    return status;
}

/* Where there are no locks, a second writer gets this far by taking the first one's names. */
weir_status_t bp_site_place_journal(bp_site_t *site)
{
    if (!bp_is_named(site->journal.fd, site->draft_journal))
        return fail_busy();
    TRY(move(site->draft_journal, site->journal_path));
    site->is_claimed = site->is_indexed = false;
    return flush_folder(site, site->parent);
}

static weir_status_t place_subfiles(const bp_site_t *site)
{
    TRY(make_folder(site->folder));
    for (size_t i = 0; i < site->subfiles; i++)
        TRY(move(bp_subfile_path(site, site->draft_folder, i).s,
                 bp_subfile_path(site, site->folder, i).s));
    rmdir(site->draft_folder);
    return flush_folder(site, site->folder);
}

/* Whether the old file is closed, and has no subfiles. Its index then overrules a new journal. */
static bool old_stands_alone(const bp_site_t *site)
{
    struct stat about;
    bp_footer_t footer;
    int fd = open(site->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_closed = fstat(fd, &about) == 0 &&
                     bp_footer_read(fd, (uint64_t)about.st_size, site->path, &footer) == WEIR_OK;
    close(fd);
    return is_closed && access(site->folder, F_OK) != 0;
}

static weir_status_t remove_old(bp_site_t *site)
{
    if (unlink(site->path) == 0)
        return flush_folder(site, site->parent);
    return errno == ENOENT ? WEIR_OK : fail_errno("cannot replace it");
}

/* The new file comes last, and an old one that could be taken to own its parts goes first, so that
 * nobody finds a mix of the two. */
static weir_status_t replace(bp_site_t *site)
{
    if (!bp_is_named(site->fd, site->draft))
        return fail_busy();
    if (!old_stands_alone(site))
        TRY(remove_old(site));
    sweep(site, site->folder);
    if (site->subfiles)
        TRY(place_subfiles(site));
    TRY(bp_site_place_journal(site));
    TRY(move(site->draft, site->path));
    site->is_draft = false;
    return flush_folder(site, site->parent);
}

static weir_status_t place_draft(bp_site_t *site)
{
    /* Freeing a large file is slow, and this puts it off until the new one is there. */
    int old = open(site->path, O_PATH | O_CLOEXEC);
    weir_status_t status = replace(site);
    if (old >= 0)
        close(old);
    return status;
}

weir_status_t bp_site_commit(bp_site_t *site, weir_buffer_t *record)
{
    if (site->has_presence)
        TRY(bp_presence_show(&site->presence));
    weir_status_t status = bp_journal_write(&site->journal, record);
    if (status == WEIR_OK)
        status = bp_site_flush(site, site->journal.fd, site->journal_path);
    if (status == WEIR_OK && site->is_draft)
        status = place_draft(site);
    if (status == WEIR_OK)
        site->journal.end += record->size;
    else if (ftruncate(site->journal.fd, (off_t)site->journal.end) != 0)
        log_info("cannot shorten '%s': %m", site->journal_path);
    return status;
}

weir_status_t bp_site_end(bp_site_t *site)
{
    bp_presence_end(&site->presence, false);
    return site->has_presence ? flush_folder(site, site->parent) : WEIR_OK;
}

void bp_site_close(bp_site_t *site)
{
    bp_presence_end(&site->presence, !site->is_draft);
    if (site->is_draft && site->fd >= 0 && bp_is_named(site->fd, site->draft)) {
        unlink(site->draft);
        sweep(site, site->draft_folder);
    }
    if (site->fd >= 0)
        close(site->fd);
    bp_site_drop_journal(site);
    for (size_t i = 0; site->pieces && i < site->subfiles; i++)
        bp_index_free(&site->pieces[i]);
    free(site->pieces);
    weir_buffer_free(&site->encoded);
    scratch_free(&site->names);
}
