/* Copies a .weir file in rounds, in the order in which its writer commits: data, index, head. The
 * head and indexes are set aside before a round starts, so they name only what the round has sent,
 * and the copy has whole steps whenever it is cut. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <weir/parts.h>

#include "cli/message.h"
#include "cli/remote/growth.h"
#include "cli/remote/report.h"
#include "cli/text.h"

#define PARTS_OF(folder) folder "data-" PART_NUMBER "*-[0-9]* " folder "index-" PART_NUMBER "* "
#define HEADS_OF(folder) folder "head-" PART_NUMBER " "
/* Of a folder that is there, only the parts go. A reader finds no head until all the rest has come.
 */
#define OLD_PARTS HEADS_OF("\"$to\"/") PARTS_OF("\"$to\"/") "\"$to\"/claim-" PART_NUMBER
#define NEW_PARTS PARTS_OF("\"$here\"/") HEADS_OF("\"$here\"/")
#define TAKE_THE_NAME                                                                              \
    "if [ -d \"$to\" ]; then\n"                                                                    \
    "  rm -f " OLD_PARTS " \"$to\"/remarks\n"                                                      \
    "  for part in " NEW_PARTS "; do [ ! -e \"$part\" ] || mv \"$part\" \"$to\"; done\n"           \
    "  rm -r \"$here\"\n"                                                                          \
    "else rm -f \"$to\"; mv \"$here\" \"$to\"; fi"
#define PART_OPTIONS "--dirs", "--copy-links"

enum { MOST_TRIES = 20 };

typedef struct mirror {
    transfer_t *transfer;
    place_t outline, later_outline; /* folders on this host for heads and indexes */
    place_t partial;                /* where the copy is until it has a head */
    bool staged;                    /* it is there now */
    weir_file_parts_t *sent;        /* what the copy has, or NULL */
    weir_file_parts_t *due;         /* what it is to have after this round */
    uint64_t first_new;             /* of the steps that this round brings */
    bool has_published;
    growth_t growth;
} mirror_t;

static place_t target(const mirror_t *mirror)
{
    return mirror->staged ? mirror->partial : mirror->transfer->to;
}

/* Of the two ends, the one whose data can be read here. */
static const char *near_data(const mirror_t *mirror)
{
    return mirror->transfer->from.far ? target(mirror).path : mirror->transfer->from.path;
}

/* Frees the rules. */
static weir_status_t send(const mirror_t *mirror, rsync_t rsync, weir_buffer_t *rules)
{
    rsync.rules = rules;
    weir_status_t status = rules->size ? transfer_send(mirror->transfer, &rsync) : WEIR_OK;
    weir_buffer_free(rules);
    return status;
}

static weir_status_t list_parts(const char *folder, const char *data, uint64_t since,
                                weir_file_parts_t **parts)
{
    free(*parts);
    return weir_list_parts(folder, data, since, parts);
}

/* rsync takes the head first, and so indexes that are no older. */
static weir_status_t fetch_outline(const mirror_t *mirror, place_t from, place_t to)
{
    weir_buffer_t rules = {0};
    text_add(&rules, "+ /head-" PART_NUMBER "\n+ /index-" PART_NUMBER "*\n");
    rsync_t rsync = {from, to,
                     .options = WORDS(PART_OPTIONS, "--ignore-times", "--delete", "--chmod=u+w")};
    return send(mirror, rsync, &rules);
}

/* ---- Whether the destination is an earlier copy ---- */

static const weir_file_part_t *find_segment(const weir_file_parts_t *parts, const char *name)
{
    for (size_t i = parts ? parts->segment_count : 0; i-- > 0;)
        if (strcmp(parts->segments[i].name, name) == 0)
            return &parts->segments[i];
    return NULL;
}

static bool is_same_head(const weir_file_parts_t *a, const weir_file_parts_t *b)
{
    return a && a->head == b->head && a->closed == b->closed && a->first_kept == b->first_kept &&
           a->segment_count == b->segment_count;
}

/* Decides between adding to the copy, and making another beside it. */
static weir_status_t choose_target(mirror_t *mirror)
{
    const transfer_t *transfer = mirror->transfer;
    const weir_file_parts_t *sent = mirror->sent, *due = mirror->due;
    bool clashes = !sent || sent->head > due->head, loses = clashes;
    for (size_t i = 0; sent && i < sent->segment_count; i++) {
        const weir_file_part_t *had = &sent->segments[i], *has = find_segment(due, had->name);
        bool expired = mirror->has_published && due->first_kept > sent->first_kept;
        clashes |= has && has->id != had->id;
        loses |= clashes || (has ? has->size < had->size : had->size > 0 && !expired);
    }
    if (loses && (sent || transfer->to_kind != KIND_NONE) && !transfer->force)
        return weir_fail(WEIR_INVALID,
                         "%s exists, and holds what %s does not; add --force to replace it",
                         transfer->to_label, transfer->from_label);
    mirror->first_new = MAX(loses ? 0 : sent->steps, due->first_kept);
    mirror->staged = clashes;
    if (clashes) {
        free(mirror->sent);
        mirror->sent = NULL;
    }
    return WEIR_OK;
}

/* ---- Data ---- */

static void add_data_rules(const mirror_t *mirror, bool all, weir_buffer_t *rules)
{
    for (size_t i = 0; i < mirror->due->segment_count; i++) {
        const weir_file_part_t *due = &mirror->due->segments[i];
        const weir_file_part_t *sent = find_segment(mirror->sent, due->name);
        if (all || due->size > (sent ? sent->size : 0))
            text_add(rules, "+ /data-%s-*\n", due->name);
    }
}

/* Both ends read the whole files, and only what differs is sent. Frees the rules. */
static weir_status_t send_differences(const mirror_t *mirror, bool all, weir_buffer_t *rules)
{
    size_t before = rules->size;
    add_data_rules(mirror, all, rules);
    rules->size = rules->size == before ? 0 : rules->size;
    rsync_t rsync = {mirror->transfer->from, target(mirror),
                     WORDS(PART_OPTIONS, "--inplace", "--ignore-times", "--chmod=u+w"),
                     .bulk = all || !mirror->sent};
    return send(mirror, rsync, rules);
}

/* What lies beyond a file's last step may have been copied before it was written. It is cut off,
 * unless it is much, as after a round that was cut short. Gives the names of the files that then
 * hold only what is certain, a line each. */
static weir_status_t trim(const mirror_t *mirror, char **names)
{
    weir_buffer_t script = {0};
    text_add_word(&script, "cd ", target(mirror).path);
    text_add(&script,
             " || exit\ntrim() { [ -f $1 ] && over=$(($(wc -c <$1) - $2)) && [ $over -ge 0 ] && "
             "[ $over -le $(($2 / 8)) ] && { [ $over = 0 ] || dd if=/dev/null of=$1 bs=1 seek=$2 "
             "2>/dev/null; } && echo $1; }\n");
    for (size_t i = 0; i < mirror->sent->settled_count; i++)
        text_add(&script, "trim %s %" PRIu64 "\n", mirror->sent->settled[i].name,
                 mirror->sent->settled[i].size);
    text_add(&script, "true");
    return link_run(&mirror->transfer->link, target(mirror).far, &script, names);
}

/* Reading only what is new keeps the cost of following from growing with the file. */
static weir_status_t send_additions(const mirror_t *mirror)
{
    weir_buffer_t appended = {0}, others = {0};
    char *names = NULL, *rest;
    weir_status_t status =
        mirror->sent && mirror->sent->settled_count ? trim(mirror, &names) : WEIR_OK;
    for (char *name = names ? strtok_r(names, "\n", &rest) : NULL; name;
         name = strtok_r(NULL, "\n", &rest)) {
        text_add(&appended, "+ /%s\n", name);
        text_add(&others, "- /%s\n", name);
    }
    free(names);
    if (status == WEIR_OK)
        status = send(mirror,
                      (rsync_t){mirror->transfer->from, target(mirror),
                                .options = WORDS(PART_OPTIONS, "--append")},
                      &appended);
    if (status == WEIR_OK)
        status = send_differences(mirror, false, &others);
    weir_buffer_free(&appended);
    weir_buffer_free(&others);
    return status;
}

/* A finished copy is not touched, lest damage to the source spread to it. */
static weir_status_t compare_data(const mirror_t *mirror)
{
    weir_buffer_t rules = {0};
    add_data_rules(mirror, true, &rules);
    rsync_t rsync = {mirror->transfer->from, target(mirror), .options = WORDS(PART_OPTIONS),
                     .rules = &rules};
    weir_status_t status = transfer_compare(mirror->transfer, &rsync);
    weir_buffer_free(&rules);
    return status;
}

static weir_status_t send_data(mirror_t *mirror, bool last)
{
    const weir_file_parts_t *sent = mirror->sent;
    TRY(last ? send_differences(mirror, true, &(weir_buffer_t){0}) : send_additions(mirror));
    weir_status_t status =
        list_parts(mirror->outline.path, near_data(mirror), sent ? sent->steps : 0, &mirror->due);
    if (status != WEIR_OK) {
        say("%s", weir_last_error());
        return weir_fail(status,
                         "%s is damaged, or its data is still on a fast tier; see weir check",
                         mirror->transfer->from_label);
    }
    return mirror->due->interleaved && sent && !last
               ? send_differences(mirror, false, &(weir_buffer_t){0})
               : WEIR_OK;
}

/* ---- Publishing ---- */

/* A writer that rewinds, or keeps only its last steps, may have removed data before it was sent. */
static weir_status_t check_still_there(const mirror_t *mirror)
{
    weir_file_parts_t *now = NULL;
    const weir_file_parts_t *due = mirror->due;
    TRY(fetch_outline(mirror, mirror->transfer->from, mirror->later_outline));
    bool there = weir_list_parts(mirror->later_outline.path, NULL, 0, &now) == WEIR_OK &&
                 now->first_kept == due->first_kept;
    for (size_t i = 0; there && i < due->segment_count; i++) {
        const weir_file_part_t *segment = find_segment(now, due->segments[i].name);
        there = due->segments[i].size == 0 || (segment && segment->id == due->segments[i].id);
    }
    free(now);
    return there ? WEIR_OK
                 : weir_fail(WEIR_BUSY, "%s drops steps faster than they can be copied",
                             mirror->transfer->from_label);
}

static weir_status_t send_outline(const mirror_t *mirror, const char *part)
{
    weir_buffer_t rules = {0};
    text_add(&rules, "+ /%s-*\n", part);
    return send(mirror,
                (rsync_t){mirror->outline, target(mirror),
                          .options = WORDS(PART_OPTIONS, "--ignore-times")},
                &rules);
}

/* Removes the parts that the new head does not name, and gives a new copy its name. */
static weir_status_t tidy(const mirror_t *mirror)
{
    weir_buffer_t script = {0};
    text_add_word(&script, "set -e; here=", target(mirror).path);
    text_add_word(&script, " to=", mirror->transfer->to.path);
    text_add(&script,
             "\nfor part in " HEADS_OF("\"$here\"/")
                 PARTS_OF("\"$here\"/") "; do case ${part##*/} in head-%06" PRIu64,
             mirror->due->head);
    for (size_t i = 0; i < mirror->due->segment_count; i++)
        text_add(&script, "|index-%s|data-%s-*", mirror->due->segments[i].name,
                 mirror->due->segments[i].name);
    text_add(&script, ") ;; *) rm -f \"$part\";; esac; done\n");
    if (mirror->staged)
        text_add(&script, TAKE_THE_NAME);
    return link_run(&mirror->transfer->link, target(mirror).far, &script, NULL);
}

/* A segment that stays for its constants has lost its other data files. This only removes. */
static weir_status_t drop_expired(const mirror_t *mirror)
{
    const weir_file_parts_t *due = mirror->due;
    weir_buffer_t rules = {0};
    uint64_t later = 0;
    for (size_t i = due->segment_count; i-- > 0; later += due->segments[i].size)
        if (due->first_kept > 0 && later >= due->steps - due->first_kept)
            text_add(&rules, "+ /data-%s-*\n", due->segments[i].name);
    rsync_t rsync = {mirror->transfer->from, target(mirror),
                     .options = WORDS(PART_OPTIONS, "--delete", "--existing", "--ignore-existing")};
    return send(mirror, rsync, &rules);
}

static weir_status_t publish(mirror_t *mirror)
{
    bool new_head = !is_same_head(mirror->sent, mirror->due);
    if (new_head)
        TRY(check_still_there(mirror));
    TRY(send_outline(mirror, "index"));
    if (new_head) {
        TRY(send_outline(mirror, "head"));
        TRY(drop_expired(mirror));
        TRY(tidy(mirror));
    }
    report_steps(mirror->transfer, mirror->first_new, mirror->due->steps);
    free(mirror->sent);
    mirror->sent = mirror->due;
    mirror->due = NULL;
    mirror->staged = false;
    mirror->has_published = true;
    return WEIR_OK;
}

/* ---- Rounds ---- */

static weir_status_t try_round(mirror_t *mirror)
{
    TRY(fetch_outline(mirror, mirror->transfer->from, mirror->outline));
    weir_status_t status = list_parts(mirror->outline.path, NULL, 0, &mirror->due);
    if (status == WEIR_NOT_FOUND) /* a head was replaced meanwhile, or else an index is lost */
        return weir_fail(WEIR_BUSY, "%s lacks its head or an index; see weir check",
                         mirror->transfer->from_label);
    TRY(status);
    TRY(choose_target(mirror));
    const transfer_t *transfer = mirror->transfer;
    bool is_current =
        is_same_head(mirror->sent, mirror->due) && mirror->sent->steps == mirror->due->steps;
    if (is_current && !transfer->follow)
        return WEIR_OK;
    if (is_current && mirror->due->closed && !transfer->force)
        return compare_data(mirror);
    TRY(send_data(mirror, mirror->due->closed || mirror->growth.writer_lost));
    return publish(mirror);
}

static weir_status_t copy_round(mirror_t *mirror)
{
    weir_status_t status = WEIR_BUSY;
    for (int tries = 0; status == WEIR_BUSY && tries < MOST_TRIES; tries++)
        status = try_round(mirror);
    TRY(status);
    if (mirror->transfer->verbose)
        say("%s has %" PRIu64 " step%s", mirror->transfer->to_label, mirror->sent->steps,
            plural(mirror->sent->steps));
    return WEIR_OK;
}

/* One that makes no sense is no earlier copy. */
static weir_status_t examine_destination(mirror_t *mirror)
{
    if (mirror->transfer->to_kind != KIND_WEIR)
        return WEIR_OK;
    TRY(fetch_outline(mirror, mirror->transfer->to, mirror->later_outline));
    if (list_parts(mirror->later_outline.path, near_data(mirror), 0, &mirror->sent) != WEIR_OK)
        (void)list_parts(mirror->later_outline.path, NULL, 0, &mirror->sent);
    return WEIR_OK;
}

/* The writer's remarks, and whatever else the user keeps in the folder. Only the remarks are
 * replaced unasked. */
static weir_status_t send_the_rest(const mirror_t *mirror)
{
    const transfer_t *transfer = mirror->transfer;
    weir_buffer_t rules = {0};
    const char *kinds[] = {"head", "index", "data", "claim", "draft"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        text_add(&rules, "- /%s-" PART_NUMBER "*\n", kinds[i]);
    text_add(&rules, "- /remarks-draft\n+ *\n");
    rsync_t rsync = {transfer->from, target(mirror),
                     WORDS("--recursive", "--links", "--exclude=/remarks"), .rules = &rules};
    weir_status_t status = transfer->to_kind == KIND_NONE || transfer->force
                               ? WEIR_OK
                               : transfer_compare(transfer, &rsync);
    rsync.options = WORDS("--recursive", "--links", "--checksum");
    if (status == WEIR_OK)
        status = transfer_send(transfer, &rsync);
    weir_buffer_free(&rules);
    return status;
}

/* A copy has no claim. One that is fresh belongs to a writer, as when SRC and DST are swapped. */
static weir_status_t check_no_writer(const transfer_t *transfer)
{
    if (transfer->to_kind == KIND_NONE)
        return WEIR_OK;
    weir_buffer_t script = {0};
    text_add_word(&script, "find ", transfer->to.path);
    text_add(&script, "/claim-" PART_NUMBER " -mmin -1 2>/dev/null; true");
    char *claims;
    weir_status_t status = link_run(&transfer->link, transfer->to.far, &script, &claims);
    if (status == WEIR_OK && *claims)
        status = weir_fail(WEIR_BUSY, "%s has a writer, or had one within the last minute",
                           transfer->to_label);
    free(claims);
    return status;
}

static weir_status_t mirror_steps(mirror_t *mirror)
{
    const transfer_t *transfer = mirror->transfer;
    TRY(check_no_writer(transfer));
    TRY(examine_destination(mirror));
    do {
        if (transfer->follow)
            TRY(growth_await(&mirror->growth, transfer));
        TRY(copy_round(mirror));
    } while (transfer->follow && !mirror->sent->closed && !mirror->growth.writer_lost);
    if (mirror->growth.writer_lost && !mirror->sent->closed)
        say("warning: the writer of %s did not finish; the copy has its %" PRIu64
            " committed step%s",
            transfer->from_label, mirror->sent->steps, plural(mirror->sent->steps));
    return send_the_rest(mirror);
}

weir_status_t transfer_steps(transfer_t *transfer)
{
    mirror_t mirror = {.transfer = transfer,
                       .outline.path = text_of("%s/outline", transfer->link.folder),
                       .later_outline.path = text_of("%s/later", transfer->link.folder),
                       .partial = {transfer->to.far, text_of("%s.partial", transfer->to.path)}};
    weir_status_t status = mirror_steps(&mirror);
    growth_free(&mirror.growth);
    free(mirror.outline.path);
    free(mirror.later_outline.path);
    free(mirror.partial.path);
    free(mirror.sent);
    free(mirror.due);
    return status;
}
