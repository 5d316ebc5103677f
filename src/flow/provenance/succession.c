#include "flow/provenance/succession.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "flow/provenance/database.h"
#include "flow/provenance/follower.h"

/* One that shows no writer comes last, since it may be the newest, and fill before it is read. */
#define LAST UINT64_MAX

typedef struct ranked {
    uint64_t rank, source;
} ranked_t;

/* A writer's first step at a place. */
typedef struct opening {
    int64_t place;
    uint64_t step;
    ranked_t *spool;
} opening_t;

typedef struct survey {
    ARRAY_OF(opening_t) openings;
    ranked_t *spool; /* that is being read */
} survey_t;

static weir_status_t note_opening(const follower_t *follower, const followed_t *record,
                                  void *context)
{
    survey_t *survey = context;
    if (record->kind != WEIR_SPOOL_PLACE || !follower->writes)
        return WEIR_OK;
    const followed_place_t *place = &follower->places.items[record->place];
    opening_t opening = {text_id(path_of("%s:%s", place->engine, place->real_path).s), record->step,
                         survey->spool};
    for (size_t i = survey->openings.count;
         i-- > 0 && survey->openings.items[i].spool == survey->spool;)
        if (survey->openings.items[i].place == opening.place) /* it has switched back */
            return WEIR_OK;
    survey->spool->rank = survey->spool->source;
    return ARRAY_PUSH(survey->openings, opening) ? WEIR_OK : fail_memory();
}

/* A spool that cannot be read is reported when its turn comes. */
static weir_status_t survey_spool(survey_t *survey, const char *folder)
{
    int fd = open(path_of("%s/%016" PRIx64, folder, survey->spool->source).s,
                  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return WEIR_OK;
    follower_t follower = {0};
    weir_status_t status = WEIR_OK;
    char part[16 * KIB];
    for (ssize_t size; status == WEIR_OK && (size = read(fd, part, sizeof part)) > 0;)
        status = follower_feed(&follower, follower.position, (weir_bytes_t){part, (size_t)size},
                               note_opening, survey);
    follower_free(&follower);
    close(fd);
    return status == WEIR_NO_MEMORY ? status : WEIR_OK;
}

static int compare_openings(const void *first, const void *second)
{
    const opening_t *a = first, *b = second;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->step > b->step) - (a->step < b->step);
}

static int compare_ranks(const void *first, const void *second)
{
    const ranked_t *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->source > b->source) - (a->source < b->source);
}

/* Ranks each spool above those with earlier steps at a place. False if all were so already. */
static bool raise_ranks(const opening_t *openings, size_t count)
{
    bool has_raised = false;
    uint64_t least = 0, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || openings[i].place != openings[i - 1].place)
            least = greatest = 0;
        else if (openings[i].step != openings[i - 1].step)
            least = greatest + 1;
        ranked_t *spool = openings[i].spool;
        has_raised |= spool->rank < least;
        spool->rank = MAX(spool->rank, least);
        greatest = MAX(greatest, spool->rank);
    }
    return has_raised;
}

/* A round carries ranks from one place on to the next. The rounds are bounded, since places
 * contradict each other where a writer has started one of them afresh. */
static void settle_ranks(opening_t *openings, size_t count)
{
    enum { MOST_ROUNDS = 64 };
    qsort(openings, count, sizeof *openings, compare_openings);
    for (int round = 0; round < MOST_ROUNDS; round++)
        if (!raise_ranks(openings, count))
            return;
}

weir_status_t succession_sort(const char *folder, uint64_t *sources, size_t count)
{
    ranked_t *spools = calloc(count, sizeof *spools);
    if (!spools)
        return fail_memory();
    survey_t survey = {0};
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        spools[i] = (ranked_t){LAST, sources[i]};
        survey.spool = &spools[i];
        status = survey_spool(&survey, folder);
    }
    if (status == WEIR_OK && survey.openings.count > 0) {
        settle_ranks(survey.openings.items, survey.openings.count);
        qsort(spools, count, sizeof *spools, compare_ranks);
        for (size_t i = 0; i < count; i++)
            sources[i] = spools[i].source;
    }
    free(survey.openings.items);
    free(spools);
    return status;
}
