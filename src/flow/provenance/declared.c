#include "flow/provenance/declared.h"

#include <glob.h>
#include <inttypes.h>

#include "flow/provenance/places.h"

/* Seconds: by which a file's times may lag the clock, and after which a record is made too late for
 * the file to be taken as it is. */
#define TICK 0.02
#define LATE 1.0

/* An access's id is the attempt, a bit for outputs, and a count. */
enum { COUNT_BITS = 24, MOST_FILES = 1 << 20 };

typedef struct listing {
    clerk_t *clerk;
    const char *root;
    const declaration_t *declaration;
    uint64_t count;
    bool is_cut;
} listing_t;

static void record_file(listing_t *listing, const char *path, bool is_match)
{
    const declaration_t *declared = listing->declaration;
    struct stat about;
    bool exists = stat(path, &about) == 0;
    double changed = exists ? seconds_of(about.st_ctim) : -INFINITY;
    bool is_newer = changed > declared->moment + TICK && clock_wall() > declared->moment + LATE;
    bool is_untouched = changed < declared->started - TICK;
    if (declared->are_outputs ? !exists || (is_untouched && (is_match || !declared->has_succeeded))
                              : is_match && is_newer)
        return;
    if (listing->count == MOST_FILES) {
        log_warning("attempt %" PRIu64 " has over %d declared %s; the rest are not recorded",
                    declared->attempt, MOST_FILES, declared->are_outputs ? "outputs" : "inputs");
        listing->is_cut = true;
        return;
    }
    char real[PATH_MAX];
    place_resolve(path, real);
    bool is_known = exists && S_ISREG(about.st_mode) && !is_newer;
    uint64_t id = (2 * declared->attempt + declared->are_outputs) << COUNT_BITS | listing->count++;
    clerk_put(listing->clerk,
              "INSERT OR REPLACE INTO accesses (id, attempt, location, writes, first_step, opened,"
              " began, size, modified) VALUES (?1, ?2, ?3, ?4, 0, ?5, ?5, ?6, ?7)",
              CELLS(WHOLE(id), WHOLE(declared->attempt),
                    TEXT(place_name(listing->root, NULL, real).s), WHOLE(declared->are_outputs),
                    REAL(declared->started), WHOLE_IF(is_known, about.st_size),
                    REAL(is_known ? seconds_of(about.st_mtim) : NAN)));
}

/* Only the star is special. */
static void record_matches(listing_t *listing, const char *path)
{
    weir_buffer_t pattern = {0};
    words_escape(&pattern, path, "?[");
    weir_buffer_u8(&pattern, 0);
    glob_t matches = {0};
    if (!pattern.failed && glob((const char *)pattern.data, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && !listing->is_cut; i++)
            record_file(listing, matches.gl_pathv[i], true);
    globfree(&matches);
    weir_buffer_free(&pattern);
}

void declared_record(clerk_t *clerk, const char *root, const declaration_t *declaration)
{
    listing_t listing = {clerk, root, declaration, 0, false};
    for (const char *const *path = declaration->paths; path && *path && !listing.is_cut; path++) {
        if (strchr(*path, '*'))
            record_matches(&listing, *path);
        else
            record_file(&listing, *path, false);
    }
}
