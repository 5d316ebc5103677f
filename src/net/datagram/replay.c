#include "net/datagram/replay.h"

bool replay_admit(replay_t *replay, uint64_t sequence)
{
    if (sequence > replay->highest) {
        uint64_t ahead = sequence - replay->highest;
        replay->seen = ahead < REPLAY_WINDOW ? replay->seen << ahead : 0;
        replay->highest = sequence;
    }
    uint64_t behind = replay->highest - sequence;
    if (behind >= REPLAY_WINDOW || (replay->seen >> behind & 1))
        return false;
    replay->seen |= (uint64_t)1 << behind;
    return true;
}
