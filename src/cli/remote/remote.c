#include "cli/remote/remote.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <weir/array.h>

#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/remote/report.h"
#include "cli/remote/tunnel.h"
#include "cli/team.h"

bool has_remote_operand(const arguments_t *arguments)
{
    return is_remote(arguments->operands.items[0]) || is_remote(arguments->operands.items[1]);
}

/* ---- Operands ---- */

/* Takes the operand on this host. *live tells if it is no file, but a stream or in a pool. */
static weir_status_t parse_near(const char *operand, unsigned side, place_t *place, bool *live)
{
    weir_resolution_t *resolution = NULL;
    const char *path = operand;
    bool exists = access(operand, F_OK) == 0;
    weir_status_t status = exists ? WEIR_OK : weir_resolve(operand, side, NULL, NULL, &resolution);
    for (size_t i = 0; resolution && i < resolution->location_count; i++)
        *live |= !resolution->locations[i]->stores ||
                 strcmp(resolution->locations[i]->engine, "pool") == 0;
    if (resolution && !*live && side == WEIR_FOR_READER && !strchr(operand, '?') &&
        access(resolution->locations[0]->path, F_OK) == 0)
        path = resolution->locations[0]->path;
    place->path = text_of("%s", path);
    weir_resolution_free(resolution);
    bool is_location =
        strncasecmp(operand, "stream:", 7) == 0 || strncasecmp(operand, "pool:", 5) == 0;
    return is_location ? status : WEIR_OK;
}

static const char *format_of(const char *path)
{
    static const char *const endings[] = {".weir", ".nc", ".h5", ".bp"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ends_with(path, endings[i]))
            return endings[i];
    return NULL;
}

static weir_status_t check_flags(const arguments_t *arguments)
{
    const flag_t *flags = arguments->command->flags;
    for (size_t i = 0; i < MAX_FLAGS && flags[i].name; i++)
        if (arguments->values[i].count &&
            (flags[i].value || strcmp(flags[i].name, "on-demand") == 0))
            return weir_fail(WEIR_INVALID,
                             "--%s does not apply: over ssh a file is copied as it is. "
                             "Make the file that you want first",
                             flags[i].name);
    for (int i = 0; i < 2; i++) {
        const char *operand = arguments->operands.items[i], *options = strchr(operand, '?');
        if (options && strchr(options, '=') && !strchr(options, '/') && access(operand, F_OK) != 0)
            return weir_fail(WEIR_INVALID,
                             "'%s' does not apply: over ssh a file is copied as it is", options);
    }
    return WEIR_OK;
}

/* Makes a near path absolute, and takes away final slashes. Tells if it can only be a folder's. */
static bool normalise(place_t *place)
{
    char *folder = place->far || *place->path == '/' ? NULL : must(getcwd(NULL, 0));
    char *path = text_of("%s%s%s", folder ? folder : "", folder ? "/" : "", place->path);
    size_t length = strlen(path), kept = length;
    while (kept > 0 && path[kept - 1] == '/')
        kept--;
    free(place->path);
    place->path = text_of("%.*s%s", (int)kept, path, memchr(path, '/', kept) ? "" : "/.");
    bool is_folder = kept < length || ends_with(path, "/.") || ends_with(path, "/..");
    free(folder);
    free(path);
    return is_folder;
}

static void append_name(char **path, const char *name)
{
    char *longer = text_of("%s%s%s", *path, ends_with(*path, "/") ? "" : "/", name);
    free(*path);
    *path = longer;
}

/* ---- Files ---- */

/* Copies to one place take turns, as those that a workflow starts for each step must. The lock is
 * the name of a socket, which goes with its process. */
static weir_status_t take_turn(const transfer_t *transfer, int lock)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = transfer->to.path + MAX(strlen(transfer->to.path), 64) - 64;
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "weir-cp %u %.20s %.64s", getuid(),
             transfer->to.far ? transfer->link.host : "", path);
    for (int looks = 1;
         bind(lock, (struct sockaddr *)&address, sizeof address) != 0 && errno == EADDRINUSE;
         looks++) {
        if (looks == 20)
            say("waiting for another copy to %s", transfer->to_label);
        usleep(100000);
        TRY(interrupt_check());
    }
    return WEIR_OK;
}

static weir_status_t find_destination(transfer_t *transfer, bool into)
{
    if (!into) {
        TRY(transfer_probe(transfer, transfer->to, &transfer->to_kind));
        into = transfer->to_kind == KIND_FOLDER && transfer->from_kind != KIND_FOLDER &&
               !format_of(transfer->to.path);
    }
    const char *name = strrchr(transfer->from.path, '/') + 1;
    if (into && strcmp(name, "..") != 0) {
        append_name(&transfer->to.path, name);
        append_name(&transfer->to_label, name);
    }
    const char *format = transfer->from_kind == KIND_WEIR ? format_of(".weir") : format_of(name);
    if (format && format_of(transfer->to.path) && format != format_of(transfer->to.path))
        return weir_fail(WEIR_INVALID,
                         "over ssh a file is copied as it is, so a %s cannot become a %s; "
                         "convert it before or after",
                         format, format_of(transfer->to.path));
    return WEIR_OK;
}

static weir_status_t copy_in_turn(transfer_t *transfer, int lock)
{
    TRY(take_turn(transfer, lock));
    TRY(transfer_probe(transfer, transfer->to, &transfer->to_kind));
    if (!transfer->to.far) {
        weir_buffer_t script = {0};
        text_add_word(&script, "to=", transfer->to.path);
        text_add(&script, "; mkdir -p \"${to%%/*}/\"");
        TRY(link_run(&transfer->link, false, &script, NULL));
    }
    if (transfer->from_kind == KIND_WEIR)
        return transfer_steps(transfer);
    report_far_source(transfer);
    TRY(transfer_plain(transfer));
    report_far_destination(transfer);
    return WEIR_OK;
}

static weir_status_t copy_files(transfer_t *transfer)
{
    normalise(&transfer->from);
    bool into = normalise(&transfer->to);
    if (transfer->from.far)
        TRY(link_open(&transfer->link));
    TRY(transfer_probe(transfer, transfer->from, &transfer->from_kind));
    if (transfer->from_kind == KIND_NONE)
        return weir_fail(WEIR_NOT_FOUND, "%s: there is no such file", transfer->from_label);
    if (transfer->from_kind == KIND_SPECIAL)
        return weir_fail(WEIR_INVALID, "%s is neither a file nor a folder", transfer->from_label);
    if (transfer->to.far)
        TRY(link_open(&transfer->link));
    TRY(find_destination(transfer, into));
    int lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (lock < 0)
        return weir_fail(WEIR_IO, "cannot make a socket: %s", strerror(errno));
    weir_status_t status = copy_in_turn(transfer, lock);
    close(lock);
    return status;
}

/* ---- The command ---- */

static weir_status_t parse(transfer_t *transfer, const arguments_t *arguments, bool *live)
{
    const char *from = arguments->operands.items[0], *to = arguments->operands.items[1];
    if (is_remote(from) && is_remote(to))
        return weir_fail(WEIR_INVALID,
                         "only one of SRC and DST may be remote; run weir cp on either host");
    if (!*from || !*to)
        return weir_fail(WEIR_INVALID, "SRC and DST cannot be empty");
    if (team.ranks > 1)
        return weir_fail(WEIR_INVALID, "a copy over ssh is one process; run it without mpirun");
    bool pulls = is_remote(from);
    place_t *far = pulls ? &transfer->from : &transfer->to;
    TRY(link_parse(&transfer->link, pulls ? from : to, far));
    *live = *far->path != '/' && *far->path != '.';
    TRY(pulls ? parse_near(to, WEIR_FOR_WRITER, &transfer->to, live)
              : parse_near(from, WEIR_FOR_READER, &transfer->from, live));
    return *live ? WEIR_OK : check_flags(arguments);
}

static weir_status_t copy_live(transfer_t *transfer, const arguments_t *arguments)
{
    TRY(link_open(&transfer->link));
    report_far_source(transfer);
    TRY(tunnel_copy(&transfer->link, transfer->from, transfer->to, arguments));
    report_far_destination(transfer);
    return WEIR_OK;
}

int copy_remotely(const arguments_t *arguments)
{
    transfer_t transfer = {.from_label = text_of("%s", arguments->operands.items[0]),
                           .to_label = text_of("%s", arguments->operands.items[1]),
                           .force = flag_value(arguments, "force") != NULL,
                           .verbose = flag_value(arguments, "verbose") != NULL,
                           .follow = flag_value(arguments, "no-follow") == NULL};
    bool live = false;
    int exit_status;
    if (parse(&transfer, arguments, &live) != WEIR_OK || !transfer.from.path || !transfer.to.path) {
        exit_status = misuse(arguments->command, "%s", weir_last_error());
    } else {
        interrupt_catch();
        exit_status = conclude(live ? copy_live(&transfer, arguments) : copy_files(&transfer));
    }
    link_close(&transfer.link);
    free(transfer.from.path);
    free(transfer.to.path);
    free(transfer.from_label);
    free(transfer.to_label);
    return exit_status;
}
