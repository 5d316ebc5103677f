/* Files and folders that are copied as they are. rsync gives each file its name only once all of it
 * has come and its checksum agrees. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/remote/transfer.h"

#define KEEP "--times", "--partial-dir=.weir-partial"
/* A .weir file in a folder must lose the parts of the one that it replaces, or a reader might take
 * the old head. Nothing else is removed. */
#define WITHOUT_OLD(part) "--filter=risk *.weir/" part "-" PART_NUMBER "*"
#define WITHOUT_OLD_PARTS                                                                          \
    "--delete-after", WITHOUT_OLD("head"), WITHOUT_OLD("index"), WITHOUT_OLD("data"),              \
        "--filter=protect *"

static weir_status_t send_checked(const transfer_t *transfer, rsync_t rsync, const char *links,
                                  const char *depth)
{
    bool exists = transfer->to_kind != KIND_NONE, is_folder = !rsync.name;
    rsync.options = WORDS(links, depth);
    if (exists && !transfer->force)
        TRY(transfer_compare(transfer, &rsync));
    /* A folder that is there may be a home or a project's, whose permissions are not the source's.
     */
    const char *permissions = exists && is_folder ? "--no-perms" : "--perms";
    rsync.options =
        !exists || !transfer->force ? WORDS(links, depth, KEEP, permissions, "--ignore-existing")
        : is_folder ? WORDS(links, depth, KEEP, permissions, "--checksum", WITHOUT_OLD_PARTS)
                    : WORDS(links, depth, KEEP, permissions, "--checksum");
    rsync.bulk = true;
    return transfer_send(transfer, &rsync);
}

static weir_status_t send_folder(const transfer_t *transfer, place_t from, place_t to)
{
    return send_checked(transfer, (rsync_t){.from = from, .to = to}, "--links", "--recursive");
}

/* Cuts the last name off a path, which has a slash. */
static place_t split(place_t place, const char **name)
{
    *name = strrchr(place.path, '/') + 1;
    return (place_t){place.far, text_of("%.*s.", (int)(*name - place.path), place.path)};
}

/* A link gives the file its far name here, since rsync cannot be told that safely. */
static weir_status_t push_file(const transfer_t *transfer, place_t to, const char *name)
{
    place_t from = {.path = text_of("%s/file", transfer->link.folder)};
    char *link = text_of("%s/%s", from.path, name);
    weir_status_t status = WEIR_OK;
    if (mkdir(from.path, 0700) != 0 || symlink(transfer->from.path, link) != 0)
        status = weir_fail(WEIR_IO, "cannot make %s: %s", link, strerror(errno));
    else
        status = send_checked(transfer, (rsync_t){.from = from, .to = to, .name = name},
                              "--copy-links", "--dirs");
    free(link);
    free(from.path);
    return status;
}

/* A BP3 file has one of these beside it until it is closed. A copy of its bytes might not open. */
static weir_status_t check_closed(const transfer_t *transfer)
{
    static const char *const endings[] = {"weir-journal", "weir-writer"};
    kind_t kind = KIND_NONE;
    for (size_t i = 0; i < COUNT_OF(endings) && kind == KIND_NONE; i++) {
        place_t beside = {transfer->from.far, text_of("%s.%s", transfer->from.path, endings[i])};
        weir_status_t status = transfer_probe(transfer, beside, &kind);
        free(beside.path);
        TRY(status);
    }
    if (kind == KIND_NONE)
        return WEIR_OK;
    return weir_fail(WEIR_BUSY,
                     "%s is not closed; on its own host, copy its steps to another file with "
                     "`weir cp`, and send that",
                     transfer->from_label);
}

/* The data of a BP3 file may be in a folder beside it, in files that bear its name. */
static weir_status_t send_subfiles(const transfer_t *transfer, bool renamed)
{
    place_t from = {transfer->from.far, text_of("%s.dir", transfer->from.path)};
    place_t to = {transfer->to.far, text_of("%s.dir", transfer->to.path)};
    kind_t kind;
    transfer_t beside = *transfer;
    beside.from_kind = beside.to_kind = KIND_FOLDER;
    weir_status_t status = transfer_probe(transfer, from, &kind);
    if (status == WEIR_OK && kind == KIND_FOLDER)
        status = renamed ? weir_fail(WEIR_INVALID, "%s has subfiles, and so must keep its name",
                                     transfer->from_label)
                         : send_folder(&beside, from, to);
    free(from.path);
    free(to.path);
    return status;
}

weir_status_t transfer_plain(transfer_t *transfer)
{
    if (transfer->to_kind != KIND_NONE && transfer->to_kind != transfer->from_kind)
        return weir_fail(
            WEIR_INVALID, "%s exists, and is not a %s; remove it, or choose another name",
            transfer->to_label, transfer->from_kind == KIND_FILE ? "file" : "plain folder");
    if (transfer->from_kind == KIND_FOLDER)
        return send_folder(transfer, transfer->from, transfer->to);

    bool is_bp = ends_with(transfer->from.path, ".bp");
    if (is_bp)
        TRY(check_closed(transfer));
    const char *name, *new_name;
    place_t from = split(transfer->from, &name), to = split(transfer->to, &new_name);
    weir_status_t status = is_bp ? send_subfiles(transfer, strcmp(name, new_name) != 0) : WEIR_OK;
    if (status == WEIR_OK && to.far)
        status = push_file(transfer, to, new_name);
    else if (status == WEIR_OK)
        status = send_checked(transfer,
                              (rsync_t){.from = from, .to = to, .name = name, .new_name = new_name},
                              "--copy-links", "--dirs");
    free(from.path);
    free(to.path);
    return status;
}
