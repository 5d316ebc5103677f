/* Edits a sample file as an input says, and reads all that it then claims to hold.
 *
 * The first byte chooses the sample. Each edit is a u16 position among the bytes of its parts, a u8
 * size, and that many bytes to put there; a size of 0 cuts the part short. The samples are written
 * afresh, so inputs outlive a change of format.
 *
 * Checksums would stop nearly every edit before it reached a decoder, so the linker replaces them
 * with zeros, for the writer and the reader alike. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "../file/forms.h"
#include "base/kernel.h"
#include "fuzz.h"

enum { MOST_PARTS = 8, MOST_BYTES = 1 << 16, MOST_OF_EACH = 12 };

uint64_t __wrap_kernel_checksum(const void *data, size_t size);
void __wrap_kernel_pass(const pass_t *pass, const void *data, size_t size);
void __real_kernel_pass(const pass_t *pass, const void *data, size_t size);
weir_status_t __wrap_io_random(void *data, size_t size);

uint64_t __wrap_kernel_checksum(const void *data, size_t size)
{
    (void)data, (void)size;
    return 0;
}

void __wrap_kernel_pass(const pass_t *pass, const void *data, size_t size)
{
    __real_kernel_pass(pass, data, size);
    for (size_t i = 0; pass->checksums && i * CHECKSUM_SPAN < size; i++)
        pass->checksums[i] = 0;
}

/* So that an input does the same in every run. */
weir_status_t __wrap_io_random(void *data, size_t size)
{
    static unsigned char calls;
    memset(data, ++calls, size);
    return WEIR_OK;
}

typedef struct sample {
    const char *path;
    glob_t parts;
    char *bytes[MOST_PARTS];
    size_t sizes[MOST_PARTS], total;
} sample_t;

static sample_t samples[] = {
    {.path = "forms.weir"}, {.path = "series.weir"}, {.path = "open.weir"}};

static void load(sample_t *sample)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s/*", sample->path);
    REQUIRE(glob(pattern, 0, NULL, &sample->parts) == 0 && sample->parts.gl_pathc <= MOST_PARTS);
    for (size_t i = 0; i < sample->parts.gl_pathc; i++) {
        sample->bytes[i] = read_whole_file(sample->parts.gl_pathv[i], &sample->sizes[i]);
        sample->total += sample->sizes[i];
    }
    REQUIRE_AT_MOST(sample->total, MOST_BYTES);
}

static void write_samples(void)
{
    setenv("WEIR_PLUGIN_PATH", BUILD_DIR "/lib/weir", 1);
    write_forms("forms.weir");
    write_series("series.weir", 'a', 0, 2);
    write_series("series.weir?rewind=1&codec=zlib", 'b', 1, 3);
    weir_writer_abort(series_begin(&(series_t){"open.weir?codec=zstd", 'a', .end = 2}));
    REQUIRE_OK(check_forms("forms.weir"));
    REQUIRE_TEXT(history("series.weir", false), "abb.");
    REQUIRE_TEXT(history("open.weir", true), "aa?");
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        load(&samples[i]);
}

static void write_edited(const sample_t *sample, weir_cursor_t edits)
{
    static char bytes[MOST_BYTES];
    for (size_t i = 0, start = 0; i < sample->parts.gl_pathc; start += sample->sizes[i++]) {
        size_t size = sample->sizes[i];
        memcpy(bytes, sample->bytes[i], size);
        for (weir_cursor_t in = edits; in.left > 0 && !in.failed;) {
            size_t at = weir_cursor_u8(&in);
            at = (at + 256 * (size_t)weir_cursor_u8(&in)) % sample->total - start;
            size_t length = weir_cursor_u8(&in);
            const void *edit = weir_cursor_raw(&in, length);
            if (in.failed || at >= size)
                continue;
            memcpy(bytes + at, edit, MIN(length, size - at));
            size = length ? size : at;
        }
        write_file(sample->parts.gl_pathv[i], bytes, size);
    }
}

/* Into a buffer of exactly that size, so that AddressSanitizer guards its end. */
static void read_box(weir_reader_t *reader, const weir_variable_t *variable, const weir_box_t *box,
                     uint64_t bytes)
{
    void *out = bytes <= MOST_BYTES ? malloc(bytes + !bytes) : NULL;
    if (out)
        (void)weir_read(reader, variable->name, variable->type, box, out, bytes);
    free(out);
}

static void read_variable(weir_reader_t *reader, const weir_variable_t *variable)
{
    read_box(reader, variable, NULL, variable->bytes);
    weir_box_t corner = {.ndim = variable->ndim};
    uint64_t bytes = weir_type_size(variable->type);
    for (int d = 0; d < corner.ndim; d++) {
        bytes *= corner.count[d] = MIN(variable->shape[d], 2);
        corner.start[d] = variable->shape[d] - corner.count[d];
    }
    read_box(reader, variable, &corner, bytes);
    for (size_t i = 0; i < MIN(variable->block_count, MOST_OF_EACH); i++) {
        const void *data;
        weir_statistics_t statistics = {.size = sizeof statistics};
        if (variable->blocks[i]->bytes > MOST_BYTES)
            continue;
        (void)weir_borrow_block(reader, variable->name, variable->type, i, &data);
        (void)weir_statistics(reader, variable->name, i, &statistics);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (fence_enter())
        write_samples();
    weir_cursor_t in = weir_cursor(data, size);
    const sample_t *sample = &samples[weir_cursor_u8(&in) % COUNT_OF(samples)];
    write_edited(sample, in);
    weir_reader_t *reader = open_reader(sample->path);
    for (int tries = 0; tries < MOST_OF_EACH; tries++) {
        weir_status_t status = weir_next_step(reader, 0);
        if (status != WEIR_OK && status != WEIR_CORRUPT)
            break;
        const weir_step_t *step = weir_current_step(reader);
        for (size_t i = 0; status == WEIR_OK && i < MIN(step->variable_count, MOST_OF_EACH); i++)
            read_variable(reader, step->variables[i]);
    }
    weir_reader_close(reader);
    fence_leave();
    return 0;
}
