#include <stdio.h>
#include <string.h>

#include "worker.h"

uint64_t scramble(uint64_t number)
{
    number = (number ^ number >> 31) * 0x9e3779b97f4a7c15;
    number = (number ^ number >> 29) * 0xbf58476d1ce4e5b9;
    return number ^ number >> 32;
}

/* On both sides of the sizes at which Weir changes its method: 8, 32, 64 and 128 KiB. */
size_t stamp_words(uint64_t stamp)
{
    uint64_t draw = scramble(stamp), share = draw % 32;
    size_t most = share < 14 ? 32 : share < 26 ? 1500 : share < 31 ? 12000 : MOST_WORDS - 2;
    return 2 + (draw >> 8) % most;
}

/* An odd stamp's words compress. */
static uint64_t word_at(uint64_t stamp, size_t index)
{
    return index ? scramble(stamp * MOST_WORDS + index) >> (stamp % 2 * 50) : stamp;
}

size_t stamp_fill(uint64_t stamp, uint64_t *words)
{
    size_t count = stamp_words(stamp);
    for (size_t i = 0; i < count; i++)
        words[i] = word_at(stamp, i);
    words[count - 1] ^= stamp % 4 == 3 && sabotages("flip");
    return count * sizeof *words;
}

static uint64_t complain(size_t size, size_t index)
{
    fprintf(stderr, "wrong bytes, from word %zu of %zu bytes\n", index, size);
    return 0;
}

uint64_t stamp_of(const void *data, size_t size)
{
    const uint64_t *words = data;
    if (size < sizeof *words || size != stamp_words(words[0]) * sizeof *words)
        return complain(size, 0);
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i] != word_at(words[0], i))
            return complain(size, i);
    return words[0];
}
