/* Takes an input as a BP3 file, and reads all that it claims to hold, in Weir's view and in
 * ADIOS's. The file is its own first subfile too. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../bp/sample.h"
#include "fuzz.h"

static void *scratch_folder;
static char folder[PATH_MAX];

typedef struct path {
    char s[PATH_MAX + 64];
} path_t;

/* The caller's paths may be relative, so it keeps its working folder. */
static path_t inside(const char *name)
{
    path_t path;
    snprintf(path.s, sizeof path.s, "%s/%s", folder, name);
    return path;
}

static void clean_up(void)
{
    harness_leave(&scratch_folder);
}

static void prepare(void)
{
    char outside[PATH_MAX];
    setenv("WEIR_LOG", "off", 1);
    REQUIRE(getcwd(outside, sizeof outside));
    REQUIRE(harness_enter(&scratch_folder) == 0 && atexit(clean_up) == 0);
    REQUIRE(mkdir("x.bp.dir", 0777) == 0 && symlink("../x.bp", "x.bp.dir/x.bp.0") == 0);
    REQUIRE(getcwd(folder, sizeof folder) && chdir(outside) == 0);
}

static void read_as(const char *name)
{
    char location[sizeof(path_t) + 3];
    snprintf(location, sizeof location, "bp:%s", inside(name).s);
    (void)read_blindly(location);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*folder)
        prepare();
    write_bytes(inside("x.bp").s, data, size);
    read_as("x.bp");
    read_as("x.bp?view=adios&unsupported=skip");
    return 0;
}
