/* Stands in for libFuzzer: gives a target each file of a folder, cut short at every length. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "fuzz.h"
#include "support/harness.h"

int main(int count, char **arguments)
{
    REQUIRE(count == 2);
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", arguments[1]);
    glob_t files;
    REQUIRE(glob(pattern, 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        fprintf(stderr, "%s\n", files.gl_pathv[i]);
        size_t size;
        char *bytes = read_whole_file(files.gl_pathv[i], &size);
        for (size_t length = 0; length <= size; length++)
            LLVMFuzzerTestOneInput((const uint8_t *)bytes, length);
        free(bytes);
    }
    globfree(&files);
    return 0;
}
