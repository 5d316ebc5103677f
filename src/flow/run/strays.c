#include "flow/run/strays.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "flow/plan/paths.h"

enum { PASSES_MAX = 20, DEATH_MILLISECONDS = 5000 };

static const char *value_of(const char *setting, const char *start)
{
    const char *equals = strchr(setting, '=');
    return equals && strncmp(setting, start, strlen(start)) == 0 ? equals + 1 : NULL;
}

static bool attempt_of(const char *process, const char *folder, uint64_t *attempt)
{
    FILE *file = fopen(path_of("/proc/%s/environ", process).s, "re");
    bool marked = false, numbered = false;
    char *setting = NULL, *end;
    for (size_t room; file && getdelim(&setting, &room, '\0', file) > 0;) {
        const char *value;
        if ((value = value_of(setting, "WEIR_RUN=")))
            marked = strcmp(value, folder) == 0;
        if ((value = value_of(setting, "WEIR_ATTEMPT="))) {
            numbered = true;
            *attempt = strtoull(value, NULL, 10);
        }
        uint64_t outer = (value = value_of(setting, WITHIN)) ? strtoull(value, &end, 10) : 0;
        if (value && *end == ':' && strcmp(end + 1, folder) == 0) {
            marked = numbered = true;
            *attempt = outer;
            break;
        }
    }
    free(setting);
    if (file)
        fclose(file);
    return marked && numbered;
}

/* The descriptor is taken first, so that no later process with the same id can be hit. */
static bool kill_if_doomed(const char *process, const char *folder, doomed_fn *doomed,
                           void *context)
{
    long pid = strtol(process, NULL, 10);
    int pidfd = pid > 0 && pid != getpid() ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (pidfd < 0)
        return false;
    uint64_t attempt = 0;
    bool killed = attempt_of(process, folder, &attempt) && (!doomed || doomed(context, attempt)) &&
                  syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0) == 0;
    if (killed)
        poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, DEATH_MILLISECONDS);
    close(pidfd);
    return killed;
}

/* One may fork while the others are being found, so this goes on until a pass finds none. */
size_t strays_kill(const char *folder, doomed_fn *doomed, void *context)
{
    size_t killed = 0, before = SIZE_MAX;
    for (int pass = 0; pass < PASSES_MAX && killed != before; pass++) {
        before = killed;
        DIR *processes = opendir("/proc");
        for (const struct dirent *entry; processes && (entry = readdir(processes));)
            killed += kill_if_doomed(entry->d_name, folder, doomed, context);
        if (processes)
            closedir(processes);
    }
    return killed;
}
