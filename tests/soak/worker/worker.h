/* A user of Weir's public calls, for the fault campaign and the tests of power loss.
 *
 * It carries out the command in its arguments, or else one from each line of its input, and reports
 * each event on a line. It judges nothing. A command ends with the line `end STATUS`: after LIMIT
 * turns, at a failure, or when the next line of input comes.
 *
 * Every buffer is made from a number, its stamp, which also decides its size. */
#ifndef WEIR_TESTS_WORKER_H
#define WEIR_TESTS_WORKER_H

#include <inttypes.h>
#include <stdlib.h>

#include <weir/weir.h>

#define TIMEOUT 2.0 /* as in stage.py */

enum { MOST_WORDS = 80000 };

/* ---- stamp.c ---- */

uint64_t scramble(uint64_t number);
size_t stamp_words(uint64_t stamp);
/* Fills all of the stamp's words, and gives their size in bytes. */
size_t stamp_fill(uint64_t stamp, uint64_t *words);
/* The stamp that gives exactly these bytes, or 0. */
uint64_t stamp_of(const void *data, size_t size);

/* ---- main.c ---- */

void say(const char *format, ...) WEIR_PRINTF(1, 2);
/* Says `EVENT NUMBER STATUS`, and the error if there was one. */
weir_status_t report(const char *event, uint64_t number, weir_status_t status);
/* Whether a line has come. The first turns are taken at full speed, and later ones after a pause.
 */
bool is_told(uint64_t turn);
/* Whether $SOAK_SABOTAGE asks for this mistake, which shows that the campaign would notice it. */
bool sabotages(const char *mistake);

/* ---- pair.c ---- */

/* With $SOAK_PAIR set to a socket and a rank, two workers are the ranks of one program. */
weir_group_t pair_group(int *rank, int *ranks);
/* Whether either rank says so, or the other has gone. */
bool pair_any(bool says);

/* ---- The commands ---- */

typedef struct command {
    const char *place;
    uint64_t first, limit; /* the first stamp, and the most turns */
    const char *detail;
} command_t;

/* steps.c: the place is a location. */
weir_status_t write_steps(const command_t *command);
weir_status_t follow_steps(const command_t *command);
weir_status_t scan_steps(const command_t *command);

/* keys.c: the place is a pool, or for tuples a checkpoint. */
weir_status_t change_keys(const command_t *command);
weir_status_t scan_keys(const command_t *command);
weir_status_t save_tuples(const command_t *command);
weir_status_t scan_tuples(const command_t *command);

/* tree.c: the place is a session, and the detail DOMAIN:RANK. */
weir_status_t be_front_end(const command_t *command);
weir_status_t be_back_end(const command_t *command);

#endif
