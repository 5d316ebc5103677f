/* Takes an input as a program's spool of reports. It gives the same cues and rows whether it comes
 * whole or in parts that overlap. The rows go to no database. */
#include <stdlib.h>
#include <string.h>

#include "flow/provenance/cues.h"
#include "flow/provenance/transcript.h"
#include "fuzz.h"

/* Of all that was given out. Taking each text's length lets AddressSanitizer check it. */
static uint64_t weight;

void __wrap_clerk_put(clerk_t *clerk, const char *sql, cells_t cells);
bool __wrap_clerk_is_full(clerk_t *clerk);

void __wrap_clerk_put(clerk_t *clerk, const char *sql, cells_t cells)
{
    (void)clerk, (void)sql;
    for (const cell_t *cell = cells.items; cell < cells.items + cells.count; cell++)
        weight += cell->type == SQLITE_TEXT && cell->text ? strlen(cell->text) : 1;
}

bool __wrap_clerk_is_full(clerk_t *clerk)
{
    (void)clerk;
    return false;
}

static void on_step(void *context, const reported_step_t *step)
{
    (void)context;
    weight += strlen(step->name) + step->index;
    for (size_t i = 0; i < step->place_count; i++)
        weight += strlen(step->places[i].engine) + strlen(step->places[i].real_path);
    for (size_t i = 0; i < step->destination_count; i++)
        weight += strlen(step->destinations[i].real_path);
    weight += step->best_location ? strlen(step->best_location) : 0;
    for (size_t i = 0; i < step->value_count; i++)
        weight += strlen(step->values[i].name);
}

static bool is_ruled(void *context, uint64_t attempt)
{
    (void)context;
    return attempt % 2;
}

static uint64_t weigh(const char *bytes, size_t size, size_t stride)
{
    static const recorder_setup_t setup = {.on_step = on_step, .is_ruled = is_ruled};
    roster_t roster = {0};
    cues_t cues = {.setup = &setup, .attempt = size};
    transcript_t transcript = {.roster = &roster, .root = "/work", .attempt = 1, .source = 1};
    weight = 0;
    bool is_sound = true;
    for (size_t at = 0; at < size && is_sound; at += stride) {
        weir_bytes_t part = {bytes + at, MIN(stride + 3, size - at)};
        is_sound = cues_feed(&cues, at, part) == WEIR_OK;
        REQUIRE(is_sound == (transcript_feed(&transcript, at, part) == WEIR_OK));
    }
    cues_free(&cues);
    transcript_free(&transcript);
    roster_free(&roster);
    return weight;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fence_enter();
    char *bytes = sealed_copy(data, size, false);
    uint64_t whole = weigh(bytes, size, size);
    REQUIRE(weigh(bytes, size, 7) == whole);
    free(bytes);
    fence_leave();
    return 0;
}
