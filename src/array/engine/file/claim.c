#include "array/engine/file/claim.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Opening cannot wait without end, even under timeout=never. */
#define LONGEST_SILENCE_BY_DEFAULT 60.0

static void *keep_beating(void *argument)
{
    claim_t *claim = argument;
    pthread_mutex_lock(&claim->mutex);
    while (claim->beating) {
        bool is_due = !clock_wait(&claim->stop, &claim->mutex, clock_deadline(PULSE_PERIOD));
        if (is_due && pulse_beat(&claim->pulse, &claim->file) != WEIR_OK)
            log_debug("a heartbeat was missed: %s", weir_last_error());
    }
    pthread_mutex_unlock(&claim->mutex);
    return NULL;
}

weir_status_t claim_start_beating(claim_t *claim)
{
    pthread_cond_init(&claim->stop, NULL);
    pthread_mutex_init(&claim->mutex, NULL);
    claim->beating = true;
    weir_status_t status = thread_start(&claim->thread, "weir-heartbeat", keep_beating, claim);
    if (status != WEIR_OK)
        claim->beating = false;
    return status;
}

void claim_silence(claim_t *claim)
{
    if (!claim->beating)
        return;
    pthread_mutex_lock(&claim->mutex);
    claim->beating = false;
    pthread_cond_signal(&claim->stop);
    pthread_mutex_unlock(&claim->mutex);
    pthread_join(claim->thread, NULL);
    pthread_cond_destroy(&claim->stop);
    pthread_mutex_destroy(&claim->mutex);
}

/* Succeeds once the holder of claim `number` is known to be gone. */
static weir_status_t outlast(int folder, uint64_t number, double timeout)
{
    enum { LOOKS_A_BEAT = 8, LOOKS_BEFORE_SAYING_SO = 15 * LOOKS_A_BEAT };
    watch_t watch = {0};
    for (int look = 0;; look++, clock_sleep(PULSE_PERIOD / LOOKS_A_BEAT)) {
        TRY(watch_look(&watch, folder, number, timeout));
        if (watch.alive)
            return fail(WEIR_BUSY, "%s still has it open; end that, or choose another name",
                        watch_writer(&watch).s);
        if (watch.gone)
            return WEIR_OK;
        if (look == LOOKS_BEFORE_SAYING_SO)
            log_warning("a file was not closed, and %s is silent; taking over within %g s",
                        watch_writer(&watch).s, timeout);
    }
}

static uint64_t highest_number(const survey_t *survey)
{
    uint64_t highest = 0;
    for (int kind = 0; kind < PART_KINDS; kind++)
        highest = MAX(highest, survey->highest[kind]);
    return highest;
}

/* Makes the claim after those in `before`. Fails with WEIR_BUSY if `before` proves out of date. */
static weir_status_t stake(claim_t *claim, const survey_t *before)
{
    part_t part = part_of_writer(PART_CLAIM, highest_number(before) + 1);
    TRY(part_open(claim->folder, part, O_RDWR | O_CREAT | O_EXCL, &claim->file));
    TRY(pulse_start(&claim->pulse, &claim->file));
    survey_t after;
    TRY(folder_survey(claim->folder, part.number, &after));
    uint64_t rival = after.highest[PART_CLAIM];
    if (highest_number(&after) >= part.number || (rival && rival != before->highest[PART_CLAIM]))
        return fail(WEIR_BUSY, "another writer is opening it at the same time");
    return WEIR_OK;
}

typedef struct eviction {
    claim_t *claim;
    failure_t failure;
} eviction_t;

static void evict(part_t part, void *argument)
{
    eviction_t *eviction = argument;
    claim_t *claim = eviction->claim;
    if (part.kind == PART_CLAIM && part.number < claim->file.part.number) {
        claim->took_over = true;
        failure_keep(&eviction->failure, part_remove(&plain_calls, claim->folder, part));
    }
}

weir_status_t claim_take(claim_t *claim, int folder, double timeout)
{
    *claim = (claim_t){.folder = folder};
    double deadline = clock_deadline(STALE_LISTING_PATIENCE);
    for (;; clock_sleep(0.005)) {
        survey_t survey;
        TRY(folder_survey(folder, 0, &survey));
        if (survey.highest[PART_CLAIM])
            TRY(outlast(folder, survey.highest[PART_CLAIM],
                        timeout < 0 ? LONGEST_SILENCE_BY_DEFAULT : timeout));
        weir_status_t status = stake(claim, &survey);
        if (status == WEIR_OK)
            break;
        if (status != WEIR_BUSY || clock_left(deadline) == 0)
            return status;
        claim_release(claim, false);
    }
    TRY(claim_start_beating(claim));
    eviction_t eviction = {.claim = claim};
    TRY(folder_list(folder, evict, &eviction));
    return failure_raise(&eviction.failure);
}

weir_status_t claim_check(const claim_t *claim)
{
    /* Opening asks an NFS server, where stat() might ask only a cache. */
    handle_t named;
    weir_status_t status = part_open(claim->folder, claim->file.part, O_RDONLY, &named);
    struct stat info;
    if (status == WEIR_OK && fstat(named.fd, &info) != 0)
        status = fail_errno("cannot examine '%s'", named.name.s);
    handle_close(&named);
    if (status == WEIR_NOT_FOUND || (status == WEIR_OK && info.st_ino != claim->pulse.inode))
        return fail(WEIR_BUSY, "this writer no longer has the file: it was removed, or another "
                               "writer took over while this one was silent");
    return status;
}

void claim_release(claim_t *claim, bool recorded)
{
    if (!claim->file.open)
        return;
    claim_silence(claim);
    if (claim_check(claim) == WEIR_OK) {
        /* Were the number used again, the writer that this one replaced could meet its own. */
        claim->pulse.ended = true;
        weir_status_t status = claim->took_over && !recorded
                                   ? pulse_beat(&claim->pulse, &claim->file)
                                   : part_remove(&plain_calls, claim->folder, claim->file.part);
        if (status != WEIR_OK)
            log_warning("%s; the next writer may have to wait", weir_last_error());
    }
    handle_close(&claim->file);
}
