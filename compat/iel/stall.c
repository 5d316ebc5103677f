/* Under `weir run` a tuple may come from another driver, so only the runner can tell that none
 * will. docs/formats/runs.md describes the file by which a module asks it. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "watch.h"

static char path[PATH_MAX];

void stall_prepare(void)
{
    const char *folder = getenv("WEIR_RUN"), *attempt = getenv("WEIR_ATTEMPT");
    if (driver.directed && driver.team_rank == 0 && folder && attempt)
        snprintf(path, sizeof path, "%s/stall-%s", folder, attempt);
}

bool stall_is_hopeless(uint64_t number, uint64_t age)
{
    static uint64_t told; /* the stall whose file has been made, plus 1 */
    if (!*path)
        return false;
    bool is_told = told == number + 1;
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | (is_told ? 0 : O_CREAT), 0666);
    if (descriptor < 0)
        return is_told && errno == ENOENT;
    uint64_t words[] = {htole64(number), htole64(age)};
    if (write(descriptor, words, sizeof words) > 0)
        told = number + 1;
    close(descriptor);
    return false;
}

void stall_withdraw(void)
{
    if (*path)
        unlink(path);
    *path = '\0';
}
