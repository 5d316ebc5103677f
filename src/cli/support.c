#include "cli/support.h"

#include <dlfcn.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "cli/message.h"

typedef struct name_entry {
    const char *name;
    void *value;
} entry_t;

void *must(void *allocation)
{
    if (!allocation) {
        say("out of memory");
        exit(failure_status);
    }
    return allocation;
}

library_path_t beside_library(const char *name)
{
    Dl_info library;
    const char *own = dladdr(weir_version(), &library) ? library.dli_fname : "";
    library_path_t path;
    snprintf(path.s, sizeof path.s, "%.*s%s", (int)(basename(own) - own), own, name);
    return path;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void allow_descriptors(uint64_t wanted)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, wanted));
    setrlimit(RLIMIT_NOFILE, &files);
}

weir_status_t room_for(weir_buffer_t *buffer, uint64_t bytes)
{
    weir_buffer_clear(buffer);
    weir_buffer_extend(buffer, MAX(bytes, 1));
    return weir_buffer_status(buffer);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const entry_t *)a)->name, ((const entry_t *)b)->name);
}

static entry_t *find_entry(const name_map_t *map, const char *name)
{
    entry_t *const *found = tfind(&(entry_t){name, NULL}, &map->root, compare_entries);
    return found ? *found : NULL;
}

void *name_map_find(const name_map_t *map, const char *name)
{
    entry_t *entry = find_entry(map, name);
    return entry ? entry->value : NULL;
}

bool name_map_add(name_map_t *map, const char *name, void *value)
{
    if (find_entry(map, name))
        return false;
    size_t size = strlen(name) + 1;
    entry_t *entry = must(malloc(sizeof *entry + size));
    *entry = (entry_t){memcpy(entry + 1, name, size), value};
    must(tsearch(entry, &map->root, compare_entries));
    return true;
}

void name_map_free(name_map_t *map)
{
    tdestroy(map->root, free);
    map->root = NULL;
}
