/* The library that `weir tier run` preloads. A call that does not concern a tier goes on to the
 * next library after a test or two, with no system call added. */
#ifndef WEIR_TIER_PRELOAD_H
#define WEIR_TIER_PRELOAD_H

#include "tier/core/core.h"

_Static_assert(sizeof(long) == 8, "each call is taken to be the same as its 64 form");

#define EXPORT __attribute__((visibility("default")))

/* Starts the function that stands in for `name`. In it NEXT(name) is the one that it hides. Its C
 * name is another, to keep clear of what libc's headers declare. */
#define WRAP(type, name, ...)                                                                      \
    EXPORT type wrap_##name(__VA_ARGS__) __asm__(#name);                                           \
    __attribute__((unused)) static void *_Atomic next_##name;                                      \
    type wrap_##name(__VA_ARGS__)
#define NEXT(name) ((__typeof__(&wrap_##name))find_next(&next_##name, #name))
#define ALIAS(name, other)                                                                         \
    EXPORT extern __typeof__(wrap_##name) alias_##other __asm__(#other)                            \
        __attribute__((alias(#name)));

void *look_up(void *_Atomic *next, const char *name);

bool has_reached(int at, const char *path);

static inline void *find_next(void *_Atomic *next, const char *name)
{
    void *found = *next;
    return found ? found : look_up(next, name);
}

static inline bool is_active(void)
{
    return client.live && !client_depth;
}

static inline bool is_held(int fd)
{
    return client_kind(fd) == HELD && !client_depth;
}

static inline bool follows(int fd)
{
    return !is_held(fd) || (client_enter(fd, 0) && !client_leave(fd, false));
}

/* The value of a call that is made from within, and so is not interposed on. */
#define WITHIN(call)                                                                               \
    __extension__({                                                                                \
        client_depth++;                                                                            \
        __auto_type value_ = (call);                                                               \
        client_depth--;                                                                            \
        value_;                                                                                    \
    })

#endif
