/* Moving a writer's index between the end of its files and the journal. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/bp/site.h"
#include "array/engine/bp/source.h"

static weir_status_t cut(int fd, uint64_t size, const char *path)
{
    return ftruncate(fd, (off_t)size) == 0 ? WEIR_OK : fail_errno("cannot shorten '%s'", path);
}

/* The rest of the index is written over. So its pages serve again, and a file that holds nothing
 * else is not emptied, after which ext4 would write it to the device at each close. */
static weir_status_t cut_footer(int fd, uint64_t size, const char *path)
{
    return cut(fd, size - BP_FOOTER_SIZE, path);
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
    if (was_closed && bp_footer_read(fd, *end, path, &footer) == WEIR_OK) {
        status = cut_footer(fd, *end, path);
        *end = footer.parts;
    }
    close(fd);
    return status;
}

static weir_status_t commit_index(bp_site_t *site, const bp_index_t *index)
{
    bp_journal_begin(&site->encoded);
    TRY(bp_index_encode(index, 0, &site->encoded));
    return bp_site_commit(site, &site->encoded);
}

weir_status_t bp_site_reopen(bp_site_t *site, const bp_index_t *index, uint64_t index_offset,
                             uint64_t *ends, size_t files)
{
    struct stat about;
    size_t subfiles = site->subfiles = index->dialect.has_subfiles ? files : 0;
    if (subfiles && stat(site->folder, &about) != 0)
        return fail(WEIR_IO, "its data is in the folder '%s', which must stay beside it: %m",
                    site->folder);
    if (site->fd < 0)
        site->fd = open(site->path, O_RDWR | O_CLOEXEC);
    if (site->fd < 0 || fstat(site->fd, &about) != 0)
        return fail_errno("cannot open it");
    TRY(commit_index(site, index));
    TRY(bp_site_place_journal(site));

    bool was_closed = index_offset != WEIR_UNSET;
    ends[0] = was_closed ? index_offset : (uint64_t)about.st_size;
    if (was_closed)
        TRY(cut_footer(site->fd, (uint64_t)about.st_size, site->path));
    /* Otherwise the old index could come back, and overrule the journal. */
    TRY(bp_site_flush(site, site->fd, site->path));
    for (size_t i = 0; i < subfiles; i++)
        TRY(reopen_subfile(bp_subfile_path(site, site->folder, i).s, was_closed, &ends[i]));
    return WEIR_OK;
}

static weir_status_t resume(bp_site_t *site, const bp_index_t *index, uint64_t *ends, size_t files)
{
    struct stat about;
    TRY(bp_site_hold_journal(site));
    if (!bp_is_named(site->fd, site->path) || fstat(site->fd, &about) != 0 ||
        (uint64_t)about.st_size != site->indexed_size)
        return fail(WEIR_BUSY, "it was changed or removed after the last commit; open it again");
    return bp_site_reopen(site, index, ends[0], ends, files);
}

weir_status_t bp_site_resume(bp_site_t *site, const bp_index_t *index, uint64_t *ends, size_t files)
{
    weir_status_t status = resume(site, index, ends, files);
    if (site->is_indexed)
        bp_site_drop_journal(site);
    return status;
}

/* The footer must lengthen the file, and come last, so that it is there only once the index is. */
static weir_status_t write_index(bp_site_t *site, int fd, const bp_index_t *index, uint64_t offset,
                                 const char *path)
{
    weir_buffer_t *bytes = &site->encoded;
    struct stat about;
    weir_buffer_clear(bytes);
    TRY(bp_index_encode(index, offset, bytes));
    if (fd == site->fd && site->has_presence)
        TRY(bp_presence_seal(&site->presence, buffer_contents(bytes), site->sync));
    size_t body = bytes->size - BP_FOOTER_SIZE, first = site->sync ? body : 0;
    if (fstat(fd, &about) != 0 || (uint64_t)about.st_size > offset + body)
        TRY(cut(fd, offset, path));
    if (first) {
        TRY(io_write_at(fd, bytes->data, first, offset, path));
        TRY(bp_site_flush(site, fd, path));
    }
    TRY(io_write_at(fd, bytes->data + first, bytes->size - first, offset + first, path));
    return bp_site_flush(site, fd, path);
}

static weir_status_t write_piece(bp_site_t *site, size_t number, uint64_t end)
{
    int fd;
    uint64_t size;
    bp_subfile_path_t path = bp_subfile_path(site, site->folder, number);
    TRY(open_subfile(path.s, &fd, &size));
    weir_status_t status = write_index(site, fd, &site->pieces[number], end, path.s);
    if (close(fd) != 0 && status == WEIR_OK)
        return fail_errno("cannot write '%s'", path.s);
    return status;
}

/* ADIOS's POSIX method numbers a rank's next step from the index of that rank's subfile. So one
 * that has nothing of the last step lists an empty part of it. ADIOS copies that to the file's
 * index, where it must not be taken to own any block: so it is rank 0's, and lies `beyond` all. */
static weir_status_t finish_subfile(bp_site_t *site, const bp_index_t *index, size_t number,
                                    uint64_t end, uint64_t beyond)
{
    bp_index_t *piece = &site->pieces[number];
    const bp_part_t *last = index->parts.count ? &index->parts.items[index->parts.count - 1] : NULL;
    if (!last ||
        (piece->parts.count && piece->parts.items[piece->parts.count - 1].time >= last->time))
        return write_piece(site, number, end);
    bp_part_t empty = *last;
    empty.rank = 0;
    empty.offset = beyond;
    TRY(bp_index_group(piece, index->groups.items[last->group], &empty.group));
    if (!ARRAY_PUSH(piece->parts, empty))
        return fail_memory();
    weir_status_t status = write_piece(site, number, end);
    piece->parts.count--;
    return status;
}

static weir_status_t finish_subfiles(bp_site_t *site, bp_index_t *index, const uint64_t *ends)
{
    if (!site->pieces && !(site->pieces = calloc(site->subfiles, sizeof *site->pieces)))
        return fail_memory();
    TRY(bp_index_split(index, site->pieces, site->subfiles));
    uint64_t beyond = 0;
    for (size_t i = 0; i < site->subfiles; i++)
        beyond = MAX(beyond, ends[i] + 1);
    for (size_t i = 0; i < site->subfiles; i++)
        TRY(finish_subfile(site, index, i, ends[i], beyond));
    return WEIR_OK;
}

weir_status_t bp_site_finish(bp_site_t *site, bp_index_t *index, const uint64_t *ends)
{
    /* A run with no steps gives an empty file, but does not destroy an older one. */
    if (site->is_indexed || (site->is_draft && access(site->path, F_OK) == 0))
        return WEIR_OK;
    if (site->is_draft)
        TRY(commit_index(site, index));
    if (!site->has_presence && !site->indexed_size)
        unlink(site->presence.path); /* of an earlier writer */
    if (site->subfiles)
        TRY(finish_subfiles(site, index, ends));
    uint64_t offset = site->subfiles ? 0 : ends[0];
    TRY(write_index(site, site->fd, index, offset, site->path));
    TRY(io_write_back(site->fd, site->path)); /* the journal must outlast a failure here */
    if (bp_is_named(site->journal.fd, site->journal_path))
        unlink(site->journal_path);
    bp_site_drop_journal(site);
    site->is_indexed = true;
    site->indexed_size = offset + site->encoded.size;
    return WEIR_OK;
}
