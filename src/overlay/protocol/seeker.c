#include "overlay/protocol/seeker.h"

#include <stdlib.h>

static const double shortest_pause = 0.02;

static void rest(seeker_t *seeker, double seconds)
{
    seeker->due = machine_now(seeker->machine) + seconds;
    machine_wake(seeker->machine, seeker->due);
}

static void end_round(seeker_t *seeker)
{
    seeker->in_round = false;
    seeker->latest = NULL;
    seeker->due = INFINITY;
    candidate_t best;
    if (seeker->hooks->find(seeker, 0, &best) && best.choice < seeker->choice) {
        rest(seeker, seeker->pause);
        seeker->pause = MIN(2 * seeker->pause, seeker->longest);
    }
}

static bool is_under_way(const seeker_t *seeker, uint32_t choice)
{
    for (size_t i = 0; i < seeker->attempts.count; i++)
        if (seeker->attempts.items[i].choice == choice)
            return true;
    return false;
}

static void try_next(seeker_t *seeker)
{
    machine_t *machine = seeker->machine;
    candidate_t candidate;
    while (seeker->hooks->find(seeker, seeker->next, &candidate) &&
           candidate.choice < seeker->choice) {
        seeker->next = candidate.choice + 1;
        if (is_under_way(seeker, candidate.choice))
            continue;
        if (!machine_got(machine, ARRAY_RESERVE(seeker->attempts, seeker->attempts.count + 1)))
            return;
        link_t *link = machine_dial(machine, candidate.address, candidate.ring, seeker);
        if (!link)
            return;
        seeker->attempts.items[seeker->attempts.count++] = (attempt_t){link, candidate.choice};
        seeker->latest = link;
        seeker->hooks->introduce(seeker, link, candidate.choice);
        rest(seeker, seeker->stagger);
        return;
    }
    end_round(seeker);
    if (!seeker->parent)
        seeker->hooks->exhausted(seeker);
}

static void begin_round(seeker_t *seeker)
{
    if (!seeker->parent)
        seeker->choice = NO_CHOICE;
    seeker->in_round = true;
    seeker->next = 0;
    try_next(seeker);
}

void seeker_start(seeker_t *seeker)
{
    seeker->pause = shortest_pause;
    begin_round(seeker);
}

void seeker_look_again(seeker_t *seeker)
{
    if (!seeker->in_round && isinf(seeker->due))
        end_round(seeker);
}

void seeker_tick(seeker_t *seeker, double now)
{
    if (machine_is_due(seeker->machine, &seeker->due, now))
        (seeker->in_round ? try_next : begin_round)(seeker);
}

/* Gives its choice, or NO_CHOICE if it is none. */
static uint32_t remove_attempt(seeker_t *seeker, const link_t *link)
{
    for (size_t i = 0; i < seeker->attempts.count; i++) {
        attempt_t attempt = seeker->attempts.items[i];
        if (attempt.link == link) {
            seeker->attempts.items[i] = seeker->attempts.items[--seeker->attempts.count];
            return attempt.choice;
        }
    }
    return NO_CHOICE;
}

static void close_from(seeker_t *seeker, uint32_t least)
{
    for (size_t i = seeker->attempts.count; i-- > 0;) {
        attempt_t attempt = seeker->attempts.items[i];
        if (attempt.choice >= least) {
            remove_attempt(seeker, attempt.link);
            attempt.link->close(attempt.link);
        }
    }
    if (seeker->parent)
        seeker->parent->close(seeker->parent);
    seeker->parent = NULL;
}

bool seeker_adopt(seeker_t *seeker, link_t *link)
{
    uint32_t choice = remove_attempt(seeker, link);
    if (choice == NO_CHOICE)
        return false;
    close_from(seeker, choice);
    seeker->parent = link;
    seeker->choice = choice;
    end_round(seeker);
    return true;
}

void seeker_lose(seeker_t *seeker, link_t *link)
{
    if (link == seeker->parent) {
        seeker->parent = NULL;
        seeker_start(seeker);
        return;
    }
    remove_attempt(seeker, link);
    if (link == seeker->latest)
        try_next(seeker);
}

void seeker_stop(seeker_t *seeker)
{
    close_from(seeker, 0);
    free(seeker->attempts.items);
    *seeker = (seeker_t){.machine = seeker->machine, .hooks = seeker->hooks, .due = INFINITY};
}
