#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "fuzz.h"

enum { HEADER_BYTES = 12 };

static void correct(unsigned char *stored, size_t size, uint64_t checksum)
{
    static const char zeros[sizeof checksum];
    checksum = htole64(checksum);
    if (memcmp(stored, zeros, size) != 0)
        memcpy(stored, &checksum, size);
}

void *sealed_copy(const uint8_t *data, size_t size, bool is_placed)
{
    unsigned char *copy = malloc(size + !size);
    REQUIRE(copy);
    memcpy(copy, data, size);
    size_t frame = is_placed ? 16 : 12;
    for (size_t at = HEADER_BYTES; at + frame <= size;) {
        uint32_t length;
        memcpy(&length, copy + at, sizeof length);
        length = le32toh(length);
        if (length > size - at - frame)
            break;
        uint64_t place[] = {htole64(at), htole64(length)};
        if (is_placed)
            correct(copy + at + 4, 4, XXH3_64bits(place, sizeof place));
        correct(copy + at + frame - 8, 8, XXH3_64bits(copy + at + frame, length));
        at += frame + length;
    }
    return copy;
}
