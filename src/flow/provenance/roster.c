#include "flow/provenance/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "flow/provenance/build.h"
#include "flow/provenance/places.h"

static bool is_new(roster_t *roster, names_t *names, const char *name)
{
    if (names_find(names, name))
        return false;
    char *copy = scratch_text(&roster->memory, name);
    if (copy)
        (void)names_set(names, copy, copy); /* it is only recorded again */
    return true;
}

cell_t roster_program(roster_t *roster, const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return TEXT(NULL);
    char key[96], real[PATH_MAX];
    snprintf(key, sizeof key, "%lx %lx %lx %lx", (unsigned long)about.st_ino,
             (unsigned long)about.st_size, (unsigned long)about.st_mtim.tv_sec,
             (unsigned long)about.st_mtim.tv_nsec);
    cell_t id = WHOLE(text_id(key));
    if (!is_new(roster, &roster->programs, key))
        return id;
    weir_buffer_t build = {0};
    clerk_put(roster->clerk, "INSERT OR IGNORE INTO programs VALUES (?, ?, ?, ?, ?)",
              CELLS(id, TEXT(realpath(path, real) ? real : path), WHOLE(about.st_size),
                    REAL(seconds_of(about.st_mtim)),
                    TEXT(jsontext_print(&build, build_describe(path)))));
    weir_buffer_free(&build);
    return id;
}

static bool search(const char *list, const char *word, char *path)
{
    for (size_t length; list && *list; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", (int)length, list, word);
        if (*list == '/' && access(path, X_OK) == 0)
            return true;
    }
    return false;
}

cell_t roster_command(roster_t *roster, const char *word, const char *folder,
                      const char *const *environment)
{
    char path[PATH_MAX];
    if (strchr(word, '/')) {
        snprintf(path, sizeof path, "%s/%s", *word == '/' ? "" : folder, word);
        return roster_program(roster, path);
    }
    for (; environment && *environment; environment++)
        if (strncmp(*environment, "PATH=", strlen("PATH=")) == 0)
            return search(*environment + strlen("PATH="), word, path) ? roster_program(roster, path)
                                                                      : TEXT(NULL);
    char *found = names_find(&roster->found, word);
    if (!found) {
        const char *copy = scratch_text(&roster->memory, word);
        found = scratch_text(&roster->memory, search(getenv("PATH"), word, path) ? path : "");
        if (!copy || !found || names_set(&roster->found, copy, found) != WEIR_OK)
            return TEXT(NULL);
    }
    return roster_program(roster, found);
}

void roster_host(roster_t *roster, const char *host)
{
    if (host && is_new(roster, &roster->hosts, host))
        clerk_put(roster->clerk, "INSERT OR IGNORE INTO hosts VALUES (?)", CELLS(TEXT(host)));
}

void roster_free(roster_t *roster)
{
    names_free(&roster->programs);
    names_free(&roster->hosts);
    names_free(&roster->found);
    scratch_free(&roster->memory);
}
