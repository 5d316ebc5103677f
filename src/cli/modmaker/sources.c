/* Finding a program's sources. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/modmaker/modmaker.h"

/* As the GNU compilers take them. */
static const struct kind {
    const char *endings;
    language_t language;
    bool fixed_form;
} kinds[] = {
    {" .c ", LANGUAGE_C, false},
    {" .cc .cpp .cxx .c++ .C .CPP ", LANGUAGE_CXX, false},
    {" .f .for .ftn .fpp .F .FOR .FTN .FPP ", LANGUAGE_FORTRAN, true},
    {" .f90 .f95 .f03 .f08 .F90 .F95 .F03 .F08 ", LANGUAGE_FORTRAN, false},
};
static const char header_endings[] = " .h .hh .hpp .hxx .H .inc .fh .fi ";

static bool ends_as(const char *path, const char *endings)
{
    char word[16];
    const char *dot = strrchr(path, '.');
    return dot && snprintf(word, sizeof word, " %s ", dot) < (int)sizeof word &&
           strstr(endings, word);
}

static const struct kind *kind_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (ends_as(path, kinds[i].endings))
            return &kinds[i];
    return NULL;
}

static void note_folder(job_t *job, const char *path)
{
    char *folder = text_of("%.*s", (int)MAX(strrchr(path, '/') - path, 1), path);
    if (texts_have(&job->header_folders, folder))
        free(folder);
    else
        texts_add(&job->header_folders, folder);
}

static weir_status_t add_file(job_t *job, const char *path, const struct kind *kind)
{
    if (strpbrk(path, "\"\\\n\r"))
        return weir_fail(WEIR_INVALID,
                         "%s: a compiler cannot be given a path with a double "
                         "quote, a backslash or a line break",
                         path);
    for (size_t i = 0; i < job->unit_count; i++)
        if (strcmp(job->units[i].path, path) == 0)
            return WEIR_OK;
    note_folder(job, path);
    char *copy = text_of("%zu-%s", job->unit_count + 1, strrchr(path, '/') + 1);
    for (char *at = copy; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-.+", *at))
            *at = '_';
    job->units = must(realloc(job->units, (job->unit_count + 1) * sizeof *job->units));
    job->units[job->unit_count++] =
        (unit_t){must(strdup(path)), kind->language, kind->fixed_form, .copy = copy};
    return WEIR_OK;
}

static bool is_generated(const char *folder)
{
    char *mark = text_of("%s/%s", folder, EXPORTS_FILE);
    bool found = access(mark, F_OK) == 0 || strcmp(strrchr(folder, '/'), "/CMakeFiles") == 0;
    free(mark);
    return found;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static weir_status_t add_folder(job_t *job, const char *folder);

/* What is in it may be included as "folder/name.h". */
static weir_status_t add_subfolder(job_t *job, const char *folder)
{
    size_t before = job->header_folders.count;
    TRY(add_folder(job, folder));
    if (job->header_folders.count > before)
        note_folder(job, folder);
    return WEIR_OK;
}

/* Links to folders are not followed, so it ends. */
static weir_status_t add_folder(job_t *job, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        return weir_fail(WEIR_IO, "cannot read %s: %s", folder, strerror(errno));
    weir_status_t status = WEIR_OK;
    for (int i = 0; i < count; free(entries[i++])) {
        char *path = text_of("%s/%s", folder, entries[i]->d_name);
        struct stat facts;
        if (status == WEIR_OK && lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
            status = is_generated(path) ? WEIR_OK : add_subfolder(job, path);
        else if (status == WEIR_OK && kind_of(path))
            status = add_file(job, path, kind_of(path));
        else if (ends_as(path, header_endings) && !strpbrk(path, "\n\r"))
            note_folder(job, path);
        free(path);
    }
    free(entries);
    return status;
}

weir_status_t sources_add(job_t *job, const char *path)
{
    struct stat facts;
    char *whole = stat(path, &facts) == 0 ? realpath(path, NULL) : NULL;
    if (!whole)
        return weir_fail(WEIR_NOT_FOUND, "%s: %s", path, strerror(errno));
    size_t before = job->unit_count;
    weir_status_t status = WEIR_OK;
    if (S_ISDIR(facts.st_mode))
        status = add_folder(job, whole);
    else if (kind_of(whole))
        status = add_file(job, whole, kind_of(whole));
    free(whole);
    return status == WEIR_OK && job->unit_count == before && (before == 0 || !kind_of(path))
               ? weir_fail(WEIR_INVALID,
                           "%s %s C, C++ or Fortran source, such as .c, .cpp, .f or "
                           ".f90",
                           path, S_ISDIR(facts.st_mode) ? "has no" : "is no")
               : status;
}

char *sources_find(const job_t *job, const char *includer, const char *name)
{
    const texts_t *folders = &job->header_folders;
    char *whole = NULL;
    for (size_t i = 0; i <= folders->count && !whole; i++) {
        char *path =
            name[0] == '/' ? text_of("%s", name)
            : i > 0        ? text_of("%s/%s", folders->items[i - 1], name)
                    : text_of("%.*s/%s", (int)(strrchr(includer, '/') - includer), includer, name);
        whole = realpath(path, NULL);
        free(path);
    }
    return whole;
}

bool sources_hide_the_systems(const char *folder)
{
    DIR *listing = opendir(folder);
    bool hides = false;
    for (struct dirent *entry; listing && !hides && (entry = readdir(listing));) {
        char *path = text_of("/usr/include/%s", entry->d_name);
        hides = ends_as(path, " .h ") && access(path, F_OK) == 0;
        free(path);
    }
    if (listing)
        closedir(listing);
    return hides;
}
