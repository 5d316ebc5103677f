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

typedef struct subfile_path {
    char s[2 * PATH_MAX];
} subfile_path_t;

static subfile_path_t subfile_path(const bp_site_t *site, const char *folder, size_t number)
{
    subfile_path_t path;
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
        !(site->draft_journal = joined(site, site->draft, "-journal")))
        return fail_memory();
    return WEIR_OK;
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

/* Every writer starts by holding the draft journal, and holds it on under its lasting name. */
weir_status_t bp_site_claim(bp_site_t *site, const char *path, bool sync)
{
    *site = (bp_site_t){.journal.fd = -1, .fd = -1, .sync = sync};
    TRY(choose_paths(site, path));
    struct stat about;
    if (stat(site->path, &about) == 0 && !S_ISREG(about.st_mode))
        return fail(WEIR_INVALID,
                    "it exists and is not a BP3 file; for a BP4 or BP5 folder, give format=");
    /* A file that was made read-only is not to be replaced, though the folder would allow it. */
    if (access(site->path, W_OK) != 0 && errno != ENOENT)
        return fail_errno("cannot replace it");
    site->journal.path = site->journal_path;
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

static weir_status_t make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ? WEIR_OK
                                                     : fail_errno("cannot create '%s'", path);
}

weir_status_t bp_site_create(bp_site_t *site, size_t subfiles)
{
    site->is_draft = true;
    site->subfiles = subfiles;
    unlink(site->draft); /* of a writer that was killed */
    sweep(site, site->draft_folder);
    site->fd = open(site->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (site->fd < 0)
        return fail_errno("cannot create it");
    return subfiles ? make_folder(site->draft_folder) : WEIR_OK;
}

const char *bp_site_data_path(bp_site_t *site)
{
    if (!site->subfiles)
        return site->is_draft ? site->draft : site->path;
    return joined(site, site->is_draft ? site->draft_folder : site->folder, leaf_of(site) - 1);
}

static weir_status_t flush(const bp_site_t *site, int fd, const char *path)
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
    weir_status_t status = flush(site, fd, path);
    close(fd);
    return status;
}

static weir_status_t flush_parent(bp_site_t *site)
{
    char *copy = scratch_text(&site->names, site->path);
    return copy ? flush_folder(site, dirname(copy)) : fail_memory();
}

static weir_status_t move(const char *from, const char *to)
{
    return rename(from, to) == 0 ? WEIR_OK : fail_errno("cannot replace '%s'", to);
}

/* Where there are no locks, a second writer gets this far by taking the first one's names. */
static weir_status_t place_journal(bp_site_t *site)
{
    if (!bp_is_named(site->journal.fd, site->draft_journal))
        return fail_busy();
    TRY(move(site->draft_journal, site->journal_path));
    site->is_claimed = false;
    return WEIR_OK;
}

static weir_status_t place_subfiles(const bp_site_t *site)
{
    TRY(make_folder(site->folder));
    for (size_t i = 0; i < site->subfiles; i++)
        TRY(move(subfile_path(site, site->draft_folder, i).s,
                 subfile_path(site, site->folder, i).s));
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
        return flush_parent(site);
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
    TRY(place_journal(site));
    TRY(flush_parent(site));
    TRY(move(site->draft, site->path));
    site->is_draft = false;
    return flush_parent(site);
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
    weir_status_t status = bp_journal_write(&site->journal, record);
    if (status == WEIR_OK)
        status = flush(site, site->journal.fd, site->journal_path);
    if (status == WEIR_OK && site->is_draft)
        status = place_draft(site);
    if (status == WEIR_OK)
        site->journal.end += record->size;
    else if (ftruncate(site->journal.fd, (off_t)site->journal.end) != 0)
        log_info("cannot shorten '%s': %m", site->journal_path);
    return status;
}

static weir_status_t cut(int fd, uint64_t size, const char *path)
{
    return ftruncate(fd, (off_t)size) == 0 ? WEIR_OK : fail_errno("cannot shorten '%s'", path);
}

static weir_status_t open_subfile(const char *path, int *fd, uint64_t *size)
{
    struct stat about;
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*fd >= 0 && fstat(*fd, &about) == 0) {
        *size = (uint64_t)about.st_size;
        return WEIR_OK;
    }
    weir_status_t status = fail_errno("cannot open '%s'", path);
    if (*fd >= 0)
        close(*fd);
    return status;
}

/* After a kill, whatever follows a subfile's last step is left where it is. */
static weir_status_t reopen_subfile(const char *path, bool was_closed, uint64_t *end)
{
    int fd;
    bp_footer_t footer;
    TRY(open_subfile(path, &fd, end));
    weir_status_t status = WEIR_OK;
    if (was_closed && bp_footer_read(fd, *end, path, &footer) == WEIR_OK)
        status = cut(fd, *end = footer.parts, path);
    close(fd);
    return status;
}

static weir_status_t commit_index(bp_site_t *site, const bp_index_t *index)
{
    weir_buffer_t record = {0};
    bp_journal_begin(&record);
    weir_status_t status = bp_index_encode(index, 0, &record);
    if (status == WEIR_OK)
        status = bp_site_commit(site, &record);
    weir_buffer_free(&record);
    return status;
}

weir_status_t bp_site_reopen(bp_site_t *site, const bp_index_t *index, uint64_t index_offset,
                             uint64_t *ends, size_t files)
{
    struct stat about;
    size_t subfiles = site->subfiles = index->dialect.has_subfiles ? files : 0;
    if (subfiles && stat(site->folder, &about) != 0)
        return fail(WEIR_IO, "its data is in the folder '%s', which must stay beside it: %m",
                    site->folder);
    site->fd = open(site->path, O_RDWR | O_CLOEXEC);
    if (site->fd < 0 || fstat(site->fd, &about) != 0)
        return fail_errno("cannot open it");
    TRY(commit_index(site, index));
    TRY(place_journal(site));
    TRY(flush_parent(site));
    bool was_closed = index_offset != WEIR_UNSET;
    ends[0] = was_closed ? index_offset : (uint64_t)about.st_size;
    /* A file that holds only an index loses just its footer: its pages serve again, and ext4 would
     * write a file that was emptied to the device at each close. */
    if (was_closed)
        TRY(cut(site->fd, subfiles ? (uint64_t)about.st_size - BP_FOOTER_SIZE : index_offset,
                site->path));
    TRY(flush(site, site->fd, site->path)); /* or the old index could come back, and overrule */
    for (size_t i = 0; i < subfiles; i++)
        TRY(reopen_subfile(subfile_path(site, site->folder, i).s, was_closed, &ends[i]));
    return WEIR_OK;
}

/* The footer must lengthen the file, and come last, so that it is there only once the index is. */
static weir_status_t write_index(const bp_site_t *site, int fd, const bp_index_t *index,
                                 uint64_t offset, const char *path)
{
    weir_buffer_t bytes = {0};
    struct stat about;
    weir_status_t status = bp_index_encode(index, offset, &bytes);
    if (status == WEIR_OK &&
        (fstat(fd, &about) != 0 || (uint64_t)about.st_size > offset + bytes.size - BP_FOOTER_SIZE))
        status = cut(fd, offset, path);
    size_t first = site->sync ? bytes.size - BP_FOOTER_SIZE : 0;
    if (status == WEIR_OK && first &&
        (status = io_write_at(fd, bytes.data, first, offset, path)) == WEIR_OK)
        status = flush(site, fd, path);
    if (status == WEIR_OK)
        status = io_write_at(fd, bytes.data + first, bytes.size - first, offset + first, path);
    weir_buffer_free(&bytes);
    TRY(status);
    return flush(site, fd, path);
}

static weir_status_t finish_subfile(const bp_site_t *site, size_t number, const bp_index_t *index,
                                    uint64_t end)
{
    int fd;
    uint64_t size;
    subfile_path_t path = subfile_path(site, site->folder, number);
    TRY(open_subfile(path.s, &fd, &size));
    weir_status_t status = write_index(site, fd, index, end, path.s);
    if (close(fd) != 0 && status == WEIR_OK)
        return fail_errno("cannot write '%s'", path.s);
    return status;
}

static weir_status_t finish_subfiles(const bp_site_t *site, const bp_index_t *index,
                                     const uint64_t *ends, size_t files)
{
    bp_index_t *pieces = calloc(files, sizeof *pieces);
    if (!pieces)
        return fail_memory();
    weir_status_t status = bp_index_split(index, pieces, files);
    for (size_t i = 0; i < files; i++) {
        if (status == WEIR_OK)
            status = finish_subfile(site, i, &pieces[i], ends[i]);
        bp_index_free(&pieces[i]);
    }
    free(pieces);
    return status;
}

weir_status_t bp_site_finish(bp_site_t *site, const bp_index_t *index, const uint64_t *ends,
                             size_t files)
{
    /* A run with no steps gives an empty file, but does not destroy an older one. */
    if (site->is_draft && access(site->path, F_OK) == 0)
        return WEIR_OK;
    if (site->is_draft)
        TRY(commit_index(site, index));
    if (site->subfiles)
        TRY(finish_subfiles(site, index, ends, files));
    TRY(write_index(site, site->fd, index, site->subfiles ? 0 : ends[0], site->path));
    /* NFS reports a failed write here, and the journal must outlast that. */
    int fd = site->fd;
    site->fd = -1;
    if (close(fd) != 0)
        return fail_errno("cannot write '%s'", site->path);
    if (bp_is_named(site->journal.fd, site->journal_path))
        unlink(site->journal_path);
    return WEIR_OK;
}

void bp_site_close(bp_site_t *site)
{
    if (site->is_draft && site->fd >= 0 && bp_is_named(site->fd, site->draft)) {
        unlink(site->draft);
        sweep(site, site->draft_folder);
    }
    if (site->is_claimed)
        unlink(site->draft_journal);
    if (site->fd >= 0)
        close(site->fd);
    if (site->journal.fd >= 0)
        close(site->journal.fd);
    scratch_free(&site->names);
}
