/* A service in the simulated world. A back end at each leaf adds a number of its own to each wave
 * and to each answer, and the front end checks every sum against the members that it names. */
#ifndef WEIR_TESTS_SUMMING_H
#define WEIR_TESTS_SUMMING_H

#include "world.h"

typedef struct summing summing_t;

typedef struct summer {
    summing_t *summing;
    actor_t *actor;
    subscription_t *stream;
    weir_tree_id_t id;
    uint64_t next_wave, next_cast;
    uint64_t last_missed; /* 1 + the last wave that it was missing from */
    bool has_skipped_a_cast;
} summer_t;

struct summing {
    world_t *world;
    summer_t front;
    summer_t *backs; /* in order of id */
    size_t back_count;
    /* How many the test wants so far. Every other cast is a question. */
    uint64_t waves_wanted, casts_wanted;
    uint64_t answers, short_answers, waves;
    uint64_t last_count; /* of those in the last wave */
};

/* Returns when the stream has opened. */
void summing_start(summing_t *summing, world_t *world, const actor_t *front_daemon);
/* Allows so many more waves and casts. */
void summing_allow(summing_t *summing, uint64_t waves, uint64_t casts);
bool summing_is_done(const summing_t *summing);
bool is_alive(const summer_t *summer);
void summing_free(summing_t *summing);

#endif
