/* The memory that keeps a datagram from being taken twice. */
#ifndef WEIR_NET_DATAGRAM_REPLAY_H
#define WEIR_NET_DATAGRAM_REPLAY_H

#include <weir/base.h>

enum { REPLAY_WINDOW = 64 };

/* Which of one sender's latest sequence numbers have been seen. All zeros is none. */
typedef struct replay {
    uint64_t highest;
    uint64_t seen; /* bit N: highest - N */
} replay_t;

/* True once for each number, unless it is REPLAY_WINDOW or more behind the highest. */
bool replay_admit(replay_t *replay, uint64_t sequence);

#endif
