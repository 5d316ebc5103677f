/* Takes an input as a BP3 file, and reads all that it claims to hold, in Weir's view and in
 * ADIOS's. The file is its own first subfile too. */
#include <sys/stat.h>
#include <unistd.h>

#include "../bp/sample.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (fence_enter())
        REQUIRE(mkdir("x.bp.dir", 0777) == 0 && symlink("../x.bp", "x.bp.dir/x.bp.0") == 0);
    put_file("x.bp", data, size);
    (void)read_blindly("bp:x.bp");
    (void)read_blindly("bp:x.bp?view=adios&unsupported=skip");
    fence_leave();
    return 0;
}
