/* How quick a subfile is and how much it has to do, as the ranks of a node see it together, or
 * as rank 0 of a BP writer does.
 *
 * Ranks use it at once without a lock. A lost update only makes a forecast a little worse. */
#ifndef WEIR_FILE_GAUGE_H
#define WEIR_FILE_GAUGE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Fewer bytes than this say more about latency than about speed. */
enum { SMALLEST_TIMED = 128 << 10 };

/* What a probe writes. It is not const, so that it takes no space in the library. */
extern char gauge_zeros[SMALLEST_TIMED];

/* Another node's data file must look this much quicker. One more writer halves a file's speed, and
 * that alone is no reason to leave it. */
#define AWAY_PENALTY 2.5

/* All zeros to begin with. */
typedef struct gauge {
    _Atomic double seconds, bytes; /* of past work, in which the older counts for less */
    _Atomic double last_done;      /* when any rank's work on it last ended */
    _Atomic double busy_until;     /* when what it was given should be through any cache */
    _Atomic uint64_t under_way;    /* bytes that ranks are writing now */
    _Atomic uint64_t step;         /* the last that it was aged for */
    _Atomic bool was_used;         /* since then */
} gauge_t;

/* Seconds a byte, or `otherwise` if it has not been timed. */
double gauge_pace(const gauge_t *gauge, double otherwise);

/* The seconds until it would be done with `bytes` more. If it has not been timed it is taken for as
 * quick as the `quickest`, which may be INFINITY if none has. */
double gauge_forecast(const gauge_t *gauge, uint64_t bytes, double quickest, double now);

/* Bracket a write. A flush is only ended, with 0 bytes. */
void gauge_begin(gauge_t *gauge, uint64_t bytes, double quickest, double now);
void gauge_end(gauge_t *gauge, uint64_t bytes, double began, double now);

/* Counts work that was timed elsewhere. */
void gauge_add(gauge_t *gauge, uint64_t bytes, double seconds);

/* Makes the past count for less, once for each step. */
void gauge_age(gauge_t *gauge, uint64_t step);

#endif
