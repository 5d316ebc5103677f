#include "array/engine/file/room.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "array/layout.h"

#define SMALLEST_MAPPING MIB

static void unmap_the_rest(room_t *room)
{
    while (room->mappings.count > room->entered) {
        mapping_t last = room->mappings.items[--room->mappings.count];
        munmap(last.data, last.size);
    }
}

static bool enter_mapping(room_t *room, size_t size)
{
    size = MAX(size, SMALLEST_MAPPING);
    if (room->entered < room->mappings.count && room->mappings.items[room->entered].size != size)
        unmap_the_rest(room);
    if (room->entered == room->mappings.count) {
        if (!ARRAY_RESERVE(room->mappings, room->entered + 1))
            return false;
        void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED)
            return false;
        madvise(data, size, MADV_HUGEPAGE);
        room->mappings.items[room->mappings.count++] = (mapping_t){data, size};
    }
    room->entered++;
    room->used = 0;
    return true;
}

void *room_take(room_t *room, size_t size)
{
    size = align_up(size, BLOCK_ALIGNMENT);
    bool fits = room->entered && size <= room->mappings.items[room->entered - 1].size - room->used;
    if (!fits && !enter_mapping(room, size))
        return NULL;
    room->used += size;
    return room->mappings.items[room->entered - 1].data + room->used - size;
}

void room_reset(room_t *room)
{
    unmap_the_rest(room);
    room->entered = 0;
}

void room_free(room_t *room)
{
    room->entered = 0;
    unmap_the_rest(room);
    free(room->mappings.items);
    *room = (room_t){0};
}
