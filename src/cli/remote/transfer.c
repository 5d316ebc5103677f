#include "cli/remote/transfer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WORDS = 32, RSYNC_VANISHED = 24, RSYNC_MISSING = 127 };

/* The words are owned. */
typedef struct line {
    char *words[MOST_WORDS];
    size_t count;
} line_t;

static void add(line_t *line, char *word)
{
    line->words[line->count++] = word;
}

static void add_all(line_t *line, const char *const *words)
{
    for (; words && *words; words++)
        add(line, text_of("%s", *words));
}

/* rsync would expand wildcards in a far path, and the login shell more. So its command enters the
 * folder first, whose name goes in octal, which no shell takes for anything else. */
static char *far_command(const char *folder, bool make)
{
    weir_buffer_t command = {0};
    text_add(&command, "--rsync-path=sh -c 'cd 2>/dev/null; d=$(printf \"");
    for (const unsigned char *at = (const unsigned char *)folder; *at; at++)
        text_add(&command, *at < 128 && (isalpha(*at) || *at == '/') ? "%c" : "\\%03o", *at);
    text_add(&command, "\") && %scd \"$d\" && exec rsync \"$@\"' sh",
             make ? "mkdir -p \"$d\" && " : "");
    char *word = text_of("%s", (const char *)command.data);
    weir_buffer_free(&command);
    return word;
}

static char *operand(const link_t *link, place_t folder, const char *name)
{
    if (!folder.far)
        return text_of("%s/%s", folder.path, name ? name : "");
    return text_of(strchr(link->host, ':') ? "[%s]:./" : "%s:./", link->host);
}

static weir_status_t add_list(const link_t *link, line_t *line, const char *option,
                              weir_bytes_t list)
{
    char *path;
    weir_status_t status = link_write(link, "list", list, &path);
    add(line, text_of("%s=%s", option, path));
    free(path);
    return status;
}

static weir_status_t compose(const link_t *link, const rsync_t *rsync, line_t *line)
{
    add_all(line, rsync->options);
    if (rsync->from.far || rsync->to.far) {
        add(line, text_of("--rsh=sh %s", link->ssh));
        add(line, far_command(rsync->to.far ? rsync->to.path : rsync->from.path, rsync->to.far));
    }
    if (rsync->rules) {
        TRY(add_list(link, line, "--include-from",
                     (weir_bytes_t){rsync->rules->data, rsync->rules->size}));
        add_all(line, WORDS("--exclude=*"));
    } else if (rsync->name) {
        char *entry = text_of("./%s", rsync->name);
        weir_status_t status =
            add_list(link, line, "--files-from", (weir_bytes_t){entry, strlen(entry) + 1});
        free(entry);
        TRY(status);
        add_all(line, WORDS("--from0", "--no-relative"));
    }
    add(line, operand(link, rsync->from, NULL));
    add(line, operand(link, rsync->to, rsync->new_name));
    return WEIR_OK;
}

static weir_status_t judge(const transfer_t *transfer, int code)
{
    if (code == 0)
        return WEIR_OK;
    if (code == RSYNC_VANISHED)
        return weir_fail(WEIR_BUSY, "%s changed while it was copied", transfer->from_label);
    if (code == RSYNC_MISSING)
        return weir_fail(WEIR_NOT_FOUND, "rsync must be installed, here and on %s",
                         transfer->link.host);
    return weir_fail(WEIR_IO,
                     "rsync exited with %d; the same command goes on from where this one stopped",
                     code);
}

static weir_status_t run(const transfer_t *transfer, const rsync_t *rsync, line_t *line,
                         child_voice_t voice, child_t *child)
{
    weir_status_t status = compose(&transfer->link, rsync, line);
    if (status == WEIR_OK)
        status = child_start(child, (const char *const *)line->words, NULL, voice);
    if (status == WEIR_OK)
        status = child_await(child);
    for (size_t i = 0; i < line->count; i++)
        free(line->words[i]);
    return status == WEIR_OK ? judge(transfer, child->code) : status;
}

weir_status_t transfer_send(const transfer_t *transfer, const rsync_t *rsync)
{
    line_t line = {0};
    child_t child = {0};
    add_all(&line, WORDS("rsync"));
    if (rsync->bulk && isatty(STDERR_FILENO))
        add_all(&line, WORDS("--info=progress2"));
    if (rsync->bulk && transfer->verbose)
        add_all(&line, WORDS("--info=stats1"));
    weir_status_t status = run(transfer, rsync, &line, CHILD_SHOWN, &child);
    child_free(&child);
    return status;
}

weir_status_t transfer_compare(const transfer_t *transfer, const rsync_t *rsync)
{
    line_t line = {0};
    child_t child = {0};
    add_all(&line, WORDS("rsync", "--dry-run", "--checksum", "--existing", "--out-format=%i %n"));
    weir_status_t status = run(transfer, rsync, &line, CHILD_KEPT, &child);
    /* A line that starts with a full stop tells only of times or permissions. */
    const char *change = child_said(&child);
    while (*change == '.')
        change += strcspn(change, "\n") + (strchr(change, '\n') != NULL);
    const char *name = change + strcspn(change, " ");
    if (status == WEIR_OK && *change)
        status = weir_fail(WEIR_INVALID, "%s exists, and differs%s%.*s; add --force to replace it",
                           transfer->to_label, transfer->from_kind == KIND_FILE ? "" : " in",
                           transfer->from_kind == KIND_FILE ? 0 : (int)strcspn(name, "\n"), name);
    child_free(&child);
    return status;
}

weir_status_t transfer_probe(const transfer_t *transfer, place_t place, kind_t *kind)
{
    weir_buffer_t script = {0};
    text_add_word(&script, "p=", place.path);
    text_add(&script,
             "; set -- \"$p\"/head-" PART_NUMBER "; if [ -f \"$1\" ]; then echo %d; "
             "elif [ -d \"$p\" ]; then echo %d; elif [ -f \"$p\" ]; then echo %d; "
             "elif [ -e \"$p\" ] || [ -h \"$p\" ]; then echo %d; else echo %d; fi",
             KIND_WEIR, KIND_FOLDER, KIND_FILE, KIND_SPECIAL, KIND_NONE);
    char *reply;
    weir_status_t status = link_run(&transfer->link, place.far, &script, &reply);
    *kind = (kind_t)strtol(reply, NULL, 10);
    free(reply);
    return status;
}
