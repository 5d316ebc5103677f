#include "flow/provenance/intake.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <weir/rpc.h>

#include "flow/provenance/cues.h"
#include "flow/provenance/places.h"
#include "flow/provenance/succession.h"
#include "flow/provenance/transcript.h"

/* Seconds between looks at the files: for programs that cannot call, and while rows are behind. */
#define LOOK 1.0
#define CATCH_UP 0.01

typedef struct spool {
    uint64_t attempt, source;
    cues_t cues;
    transcript_t transcript;
    bool has_called;    /* since the last look */
    bool is_abandoned;  /* its attempt has ended */
    bool is_over;       /* recorded, or given up */
    uint64_t removal;   /* from clerk_remove() */
    struct spool *next; /* of those that await their removal */
} spool_t;

struct intake {
    const recorder_setup_t *setup;
    roster_t *roster;
    const char *root;
    char *folder;
    weir_timer_t *timer;
    double next_look;
    void *spools; /* a tsearch() tree */
    spool_t *first_removed, *last_removed;
    bool is_behind, is_closing;
    bool has_lost; /* some reports, which therefore gave no cues */
    failure_t failure;
    char part[WEIR_SPOOL_PART];
};

static int compare_spools(const void *first, const void *second)
{
    const spool_t *a = first, *b = second;
    if (a->attempt != b->attempt)
        return a->attempt < b->attempt ? -1 : 1;
    return (a->source > b->source) - (a->source < b->source);
}

static void free_spool(void *spool)
{
    cues_free(&((spool_t *)spool)->cues);
    transcript_free(&((spool_t *)spool)->transcript);
    free(spool);
}

/* NULL if out of memory. */
static spool_t *find_spool(intake_t *intake, uint64_t attempt, uint64_t source)
{
    spool_t fresh = {
        .attempt = attempt,
        .source = source,
        .cues = {.setup = intake->setup, .attempt = attempt},
        .transcript = {
            .roster = intake->roster, .root = intake->root, .attempt = attempt, .source = source}};
    spool_t **found = tfind(&fresh, &intake->spools, compare_spools);
    spool_t *spool = found ? *found : malloc(sizeof *spool);
    if (found || !spool)
        return spool;
    *spool = fresh;
    if (tsearch(spool, &intake->spools, compare_spools))
        return spool;
    free(spool);
    return NULL;
}

/* A spool is remembered for as long as its file is there to be found again. */
static void forget_removed(intake_t *intake)
{
    uint64_t removals = clerk_removals(intake->roster->clerk);
    for (spool_t *spool; (spool = intake->first_removed) && spool->removal <= removals;) {
        intake->first_removed = spool->next;
        tdelete(spool, &intake->spools, compare_spools);
        free_spool(spool);
    }
}

static place_name_t spool_path(const intake_t *intake, const spool_t *spool)
{
    place_name_t path;
    snprintf(path.s, sizeof path.s, "%s/%" PRIu64 "/%016" PRIx64, intake->folder, spool->attempt,
             spool->source);
    return path;
}

/* After a failure the file stays. */
static void finish(intake_t *intake, spool_t *spool, weir_status_t status)
{
    spool->is_over = true;
    cues_free(&spool->cues);
    transcript_free(&spool->transcript);
    if (status != WEIR_OK) {
        intake->has_lost = true;
        status_context(status, "%s", spool_path(intake, spool).s);
        if (status != WEIR_CORRUPT) /* which no resume could mend */
            failure_keep(&intake->failure, status);
        log_warning("reports are missing from the provenance: %s", weir_last_error());
        return;
    }
    spool->removal = clerk_remove(intake->roster->clerk, spool_path(intake, spool).s);
    *(intake->first_removed ? &intake->last_removed->next : &intake->first_removed) = spool;
    intake->last_removed = spool;
}

static void fall_behind(intake_t *intake)
{
    if (!intake->is_behind)
        weir_timer_set(intake->timer, CATCH_UP);
    intake->is_behind = true;
}

static bool has_room(intake_t *intake)
{
    clerk_t *clerk = intake->roster->clerk;
    return intake->is_closing ? clerk_await_room(clerk) : !clerk_is_full(clerk);
}

static weir_status_t feed(intake_t *intake, spool_t *spool, uint64_t offset, weir_bytes_t bytes)
{
    weir_status_t status = intake->is_closing ? WEIR_OK : cues_feed(&spool->cues, offset, bytes);
    if (offset <= spool->transcript.follower.position && has_room(intake))
        TRY(transcript_feed(&spool->transcript, offset, bytes));
    return status;
}

static bool is_behind(const spool_t *spool)
{
    return spool->transcript.follower.position < spool->cues.follower.position;
}

static bool is_unheard(const spool_t *spool)
{
    return !spool->is_over && spool->cues.follower.position == 0;
}

/* ---- The files ---- */

/* Reads to the file's end for the cues, and for the rows as far as there is room. */
static weir_status_t read_file(intake_t *intake, spool_t *spool, int fd, bool *is_whole)
{
    const follower_t *rows = &spool->transcript.follower, *cues = &spool->cues.follower;
    for (;;) {
        *is_whole = has_room(intake);
        if (intake->is_closing && !*is_whole)
            return WEIR_OK;
        uint64_t offset = !*is_whole           ? cues->position
                          : intake->is_closing ? rows->position
                                               : MIN(rows->position, cues->position);
        ssize_t size = pread(fd, intake->part, sizeof intake->part, (off_t)offset);
        if (size <= 0)
            return size == 0 ? WEIR_OK : fail_errno("cannot read it");
        TRY(feed(intake, spool, offset, (weir_bytes_t){intake->part, (size_t)size}));
    }
}

static void collect_spool(intake_t *intake, spool_t *spool)
{
    bool is_last_look = spool->is_abandoned || intake->is_closing, is_whole = false;
    bool has_called = spool->has_called;
    spool->has_called = false;
    if (spool->is_over || (has_called && !is_last_look && !is_behind(spool)))
        return;
    int fd = open(spool_path(intake, spool).s, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    weir_status_t status =
        fd < 0 ? fail_errno("cannot open it") : read_file(intake, spool, fd, &is_whole);
    if (fd >= 0)
        close(fd);
    /* NFS may show a file that is being written with holes. */
    bool may_pass = status == WEIR_CORRUPT || status == WEIR_IO || status == WEIR_FULL;
    if (status == WEIR_NOT_FOUND || (may_pass && !is_last_look))
        return;
    if (status != WEIR_OK || spool->transcript.follower.has_ended || (is_whole && is_last_look))
        finish(intake, spool, status);
    else if (!is_whole)
        fall_behind(intake);
}

static bool next_number(DIR *folder, int base, uint64_t *number)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *end;
        *number = strtoull(entry->d_name, &end, base);
        if (end > entry->d_name && !*end)
            return true;
    }
    return false;
}

static int compare_sources(const void *first, const void *second)
{
    uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static bool is_ordered(const intake_t *intake, uint64_t attempt)
{
    const recorder_setup_t *setup = intake->setup;
    return !intake->is_closing && setup->is_ordered && setup->is_ordered(setup->context, attempt);
}

typedef ARRAY_OF(uint64_t) sources_t;

static void sort_sources(sources_t *sources)
{
    if (sources->count > 1)
        qsort(sources->items, sources->count, sizeof *sources->items, compare_sources);
}

static void collect_sources(intake_t *intake, uint64_t attempt, const sources_t *sources,
                            bool has_ended, bool has_newcomer)
{
    for (size_t i = 0; i < sources->count; i++) {
        spool_t *spool = find_spool(intake, attempt, sources->items[i]);
        intake->has_lost |= has_ended && !spool;
        if (!spool)
            continue;
        spool->is_abandoned |= has_ended;
        spool->has_called &= !has_newcomer;
        collect_spool(intake, spool);
    }
}

/* Spools are read in the order in which they began, and so the unheard ones last. One may have
 * closed before its last call was heard, so none is passed over when there is a newcomer. */
static void collect_attempt(intake_t *intake, uint64_t attempt, bool has_ended, bool has_newcomer)
{
    place_name_t path;
    snprintf(path.s, sizeof path.s, "%s/%" PRIu64, intake->folder, attempt);
    DIR *folder = opendir(path.s);
    intake->has_lost |= has_ended && !folder && errno != ENOENT;
    if (!folder)
        return;
    sources_t heard = {0}, unheard = {0};
    for (uint64_t source; next_number(folder, 16, &source);) {
        const spool_t *spool = find_spool(intake, attempt, source);
        sources_t *sources = spool && is_unheard(spool) ? &unheard : &heard;
        intake->has_lost |= !(spool && ARRAY_PUSH(*sources, source)) && has_ended;
    }
    closedir(folder);
    sort_sources(&heard);
    sort_sources(&unheard);
    if (unheard.count > 1 && is_ordered(intake, attempt) &&
        succession_sort(path.s, unheard.items, unheard.count) != WEIR_OK)
        log_warning("%s: reports are read in the order of their hosts' clocks: %s", path.s,
                    weir_last_error());
    has_newcomer |= unheard.count > 0;
    collect_sources(intake, attempt, &heard, has_ended, has_newcomer);
    collect_sources(intake, attempt, &unheard, has_ended, has_newcomer);
    free(heard.items);
    free(unheard.items);
}

static void collect_all(intake_t *intake)
{
    DIR *folder = opendir(intake->folder);
    if (!folder)
        return;
    for (uint64_t attempt; next_number(folder, 10, &attempt);)
        collect_attempt(intake, attempt, false, false);
    closedir(folder);
}

bool intake_collect(intake_t *intake, uint64_t attempt)
{
    if (attempt)
        collect_attempt(intake, attempt, true, false);
    else
        collect_all(intake);
    return !intake->has_lost;
}

static void on_timer(void *context)
{
    intake_t *intake = context;
    /* While the database takes nothing, only the cues have need of a look. */
    bool is_stuck = intake->is_behind && !has_room(intake);
    if (is_stuck && clock_now() < intake->next_look) {
        weir_timer_set(intake->timer, CATCH_UP);
        return;
    }
    intake->is_behind = false;
    intake->next_look = clock_deadline(LOOK);
    weir_timer_set(intake->timer, LOOK);
    forget_removed(intake);
    collect_all(intake);
}

/* ---- The calls ---- */

static weir_status_t on_report(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    intake_t *intake = context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    uint64_t attempt = weir_cursor_u64(&in);
    uint64_t source = weir_cursor_u64(&in);
    uint64_t offset = weir_cursor_u64(&in);
    if (in.failed)
        return fail(WEIR_CORRUPT, "a report is cut short");
    spool_t *spool = find_spool(intake, attempt, source);
    if (!spool)
        return fail_memory();
    if (is_unheard(spool) && is_ordered(intake, attempt))
        collect_attempt(intake, attempt, false, true);
    spool->has_called = in.left > 0;
    if (in.left == 0) { /* the shepherd has put a tunnel's bytes in the file */
        collect_spool(intake, spool);
    } else if (!spool->is_over) {
        weir_status_t status = feed(intake, spool, offset, (weir_bytes_t){in.next, in.left});
        if (status != WEIR_OK || spool->transcript.follower.has_ended)
            finish(intake, spool, status);
        else if (is_behind(spool))
            fall_behind(intake);
    }
    unsigned char bytes[sizeof(uint64_t) + 1];
    weir_buffer_t answer = {.data = bytes, .capacity = sizeof bytes};
    weir_buffer_u64(&answer, spool->is_over ? UINT64_MAX : spool->cues.follower.position);
    weir_buffer_u8(&answer, cues_are_ruled(&spool->cues));
    return weir_reply(call, answer.data, answer.size);
}

weir_status_t intake_open(intake_t **result, const recorder_setup_t *setup, roster_t *roster,
                          const char *root)
{
    intake_t *intake = *result = calloc(1, sizeof *intake);
    if (!intake)
        return fail_memory();
    intake->setup = setup;
    intake->roster = roster;
    intake->root = root;
    if (!(intake->folder = sqlite3_mprintf("%s/" WEIR_SPOOL_FOLDER, setup->folder)))
        return fail_memory();
    if (mkdir(intake->folder, 0777) != 0 && errno != EEXIST)
        return fail_errno("cannot create '%s'", intake->folder);
    TRY(weir_timer_create(setup->endpoint, on_timer, intake, &intake->timer));
    weir_timer_set(intake->timer, LOOK);
    return weir_rpc_register(setup->endpoint, WEIR_SPOOL_CALL, on_report, intake);
}

weir_status_t intake_close(intake_t *intake)
{
    if (!intake)
        return WEIR_OK;
    intake->is_closing = true;
    intake->is_behind = false;
    if (intake->timer)
        collect_all(intake);
    /* The clerk may yet write all that it has, and so have nothing to report. */
    if (intake->is_behind)
        failure_keep(
            &intake->failure,
            fail(WEIR_IO,
                 "provenance is incomplete until the run is resumed: the database was held up"));
    weir_timer_free(intake->timer);
    (void)weir_rpc_register(intake->setup->endpoint, WEIR_SPOOL_CALL, NULL, NULL);
    tdestroy(intake->spools, free_spool);
    weir_status_t status = failure_raise(&intake->failure);
    sqlite3_free(intake->folder);
    free(intake);
    return status;
}
