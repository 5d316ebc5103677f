#include "array/address.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "array/engine/bp/journal.h"
#include "array/engine/file/folder.h"
#include "array/registry.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static char *joined(scratch_t *scratch, const char *first, const char *second, const char *third)
{
    size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = scratch_take(scratch, size);
    if (text)
        snprintf(text, size, "%s%s%s", first, second, third);
    return text;
}

const char *address_real_path(const char *path, scratch_t *scratch)
{
    char real[PATH_MAX];
    if (!*path || realpath(path, real))
        return scratch_text(scratch, *path ? real : "");
    const char *name = basename(path);
    char *folder = joined(scratch, path, "", "");
    if (!folder)
        return NULL;
    folder[name - path] = '\0';
    if (!realpath(*folder ? folder : ".", real))
        return path;
    return joined(scratch, real, real[1] ? "/" : "", name);
}

/* An ending starts with a letter, so that run.001 and dt0.5 are bare names. "" if there is none. */
static const char *ending_of(const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    return dot && strspn(dot + 1, LETTERS) ? dot : "";
}

static const char *engine_of_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    const char *engine = NULL;
    for (const struct dirent *entry; !engine && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, "head-", 5) == 0 && strspn(entry->d_name + 5, "0123456789"))
            engine = "file";
        else if (strcmp(entry->d_name, "md.idx") == 0)
            engine = "adios2";
    }
    closedir(folder);
    return engine;
}

/* The signature may follow a user block, of 512 bytes or a higher power of two. */
static bool is_hdf5(int fd)
{
    char magic[8];
    for (off_t at = 0; pread(fd, magic, sizeof magic, at) == sizeof magic; at = MAX(2 * at, 512))
        if (memcmp(magic, "\x89HDF\r\n\x1a\n", sizeof magic) == 0)
            return true;
    return false;
}

/* A NetCDF-4 file is an HDF5 file with marks that only the library can find. Where it cannot look,
 * as while the file is being written, the ending decides. */
static const char *engine_of_hdf5(const char *path, const char *by_ending)
{
    const weir_engine_t *engine;
    plugin_t plugin;
    const char *name = NULL;
    if (registry_load("hdf5", &engine, &plugin) == WEIR_OK && engine->identify)
        name = engine->identify(path);
    if (!name)
        return by_ending && strcmp(by_ending, "hdf5") == 0 ? "hdf5" : "netcdf";
    return plugin_exists("engine", name) ? name : "hdf5";
}

static const char *engine_of_file(int fd, const char *path, const char *by_ending)
{
    char magic[8], journal[PATH_MAX + sizeof BP_JOURNAL_ENDING];
    snprintf(journal, sizeof journal, "%s" BP_JOURNAL_ENDING, path);
    if (!by_ending && access(journal, F_OK) == 0)
        return "bp";
    if (read(fd, magic, sizeof magic) != sizeof magic)
        return NULL;
    if (memcmp(magic, "CDF", 3) == 0 && (magic[3] == 1 || magic[3] == 2 || magic[3] == 5))
        return "netcdf";
    if (is_hdf5(fd))
        return engine_of_hdf5(path, by_ending);
    bp_footer_t footer;
    off_t size = lseek(fd, 0, SEEK_END);
    return size > 0 && bp_footer_read(fd, (uint64_t)size, path, &footer) == WEIR_OK ? "bp" : NULL;
}

static const char *engine_by_content(const char *path, const char *by_ending)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return NULL;
    if (S_ISDIR(about.st_mode))
        return engine_of_folder(path);
    int fd = S_ISREG(about.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    const char *engine = engine_of_file(fd, path, by_ending);
    close(fd);
    return engine;
}

static weir_status_t refuse_ending(const char *path, unsigned side)
{
    if (side == WEIR_FOR_WRITER)
        return fail(
            WEIR_INVALID,
            "no engine writes the ending '%.50s'; end the name in .weir, .nc, .h5 or .bp, or "
            "put file:, netcdf:, hdf5: or bp: before it",
            ending_of(path));
    if (access(path, R_OK) != 0)
        return fail_errno("cannot read it, and no engine has the ending '%.50s'", ending_of(path));
    return fail(WEIR_INVALID, "it is neither a .weir folder nor a NetCDF, HDF5 or BP file");
}

static weir_status_t choose_engine(unsigned side, scratch_t *scratch, address_t *address)
{
    const char *path = address->path, *ending = ending_of(path);
    const char *native = joined(scratch, path, ".weir", "");
    if (!native)
        return fail_memory();
    address->engine = registry_by_ending(ending);
    if (side == WEIR_FOR_READER && (*ending || access(native, F_OK) != 0)) {
        const char *by_content = engine_by_content(path, address->engine);
        address->engine = by_content ? by_content : address->engine;
    }
    if (address->engine)
        return WEIR_OK;
    if (*ending)
        return refuse_ending(path, side);
    if (!basename(path)[strspn(basename(path), ".")])
        return fail(WEIR_INVALID, "that is a folder; name a file in it");
    *address = (address_t){"file", native, true};
    return WEIR_OK;
}

/* Cuts off "ENGINE:". A colon after a slash, a dot or a leading digit is part of a path. */
static weir_status_t cut_prefix(char **text, const char **engine)
{
    char *prefix = *text;
    size_t length = strspn(prefix, LETTERS "0123456789_");
    char *colon = prefix + length + strspn(prefix + length, BLANKS);
    if (*colon != ':' || !strspn(prefix, LETTERS))
        return WEIR_OK;
    *text = words_trim(colon + 1);
    prefix[length] = '\0';
    for (size_t i = 0; i < length; i++)
        prefix[i] = ascii_lower(prefix[i]);
    *engine = prefix;
    if (registry_check(prefix) != WEIR_OK)
        return fail(WEIR_INVALID, "%s. If it is a file name, put ./ before it", weir_last_error());
    return WEIR_OK;
}

/* Whether a blank follows a known ending, or comes before a known prefix. */
static bool lacks_comma(const char *path)
{
    for (const char *blank = path; *(blank += words_find(blank, " \t")); blank++) {
        const char *dot = memrchr(path, '.', (size_t)(blank - path));
        size_t length = dot ? (size_t)(blank - dot) - (blank[-1] == ';') : 0;
        char ending[8] = "";
        if (dot)
            snprintf(ending, sizeof ending, "%.*s", (int)length, dot);
        if (registry_by_ending(ending))
            return true;
        for (const registry_row_t *row = registry_rows; row->name; row++)
            if (word_is(blank + 1, strcspn(blank + 1, ":"), row->name) && strchr(blank, ':'))
                return true;
    }
    return false;
}

/* Refuses what is far more likely a slip than a path. */
static weir_status_t check_path(const char *path, const char *engine)
{
    bool is_null = engine && strcmp(engine, "null") == 0;
    const char *ampersand = path + words_find(path, "&");
    if (*ampersand && ampersand[strcspn(ampersand, "=/")] == '=')
        return fail(WEIR_INVALID, "options start with ?, not &; write \\& for an & in a path");
    if (lacks_comma(path))
        return fail(WEIR_INVALID,
                    "put a comma between locations, or a \\ before a space in a path");
    if (is_null != !*path)
        return fail(WEIR_INVALID, is_null ? "null: takes no path" : "a name or path is missing");
    if (*path == '~' || *path == '$')
        return fail(WEIR_INVALID,
                    "Weir does not expand %c; write the path out, or put ./ before it", *path);
    if (*path == '"' || *path == '\'' || is_curly_quote(path))
        return fail(WEIR_INVALID, "stray quotation mark");
    if (strlen(path) >= PATH_MAX)
        return fail(WEIR_INVALID, "a path has at most %d bytes", PATH_MAX - 1);
    return WEIR_OK;
}

weir_status_t address_parse(const char *label, unsigned side, scratch_t *scratch,
                            address_t *address)
{
    char *path = scratch_text(scratch, label);
    if (!path)
        return fail_memory();
    *address = (address_t){0};
    TRY(cut_prefix(&path, &address->engine));
    TRY(check_path(path, address->engine));
    address->path = words_unescape(path);
    if (address->engine && strcmp(address->engine, "stream") == 0 && strncmp(path, "//", 2) == 0 &&
        path[2] != '/')
        return fail(WEIR_INVALID, "write stream:NAME, without the two slashes");
    /* A shell completes the name of a folder with a slash. */
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    return address->engine ? WEIR_OK : choose_engine(side, scratch, address);
}
