#include "web/server/site.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <unistd.h>
#include <xxhash.h>

enum { LINK_DEPTH = 4 };

site_t site;

const char *site_relative(const char *real)
{
    const char *rest = after_prefix(real, site.root.s[1] ? site.root.s : "");
    if (!rest || (*rest && *rest != '/'))
        return NULL;
    return *rest && rest[1] ? rest + 1 : ".";
}

static weir_status_t refuse(const char *path)
{
    return fail(WEIR_DENIED, "'%.300s' leads outside the folder that is served", path);
}

weir_status_t site_confine(const char *path, path_t *real)
{
    path_t known = path_of("%s/%s", site.root.s, path), whole = known;
    if (!*known.s || !*path || has_control_character(path))
        return fail(WEIR_INVALID, "a path is empty, too long, or holds a control character");
    if (*path == '/' || strstr(path_of("/%s/", path).s, "/../"))
        return refuse(path);
    path_t found;
    struct stat about;
    while (!realpath(known.s, found.s)) {
        if (lstat(known.s, &about) == 0 || strlen(known.s) <= strlen(site.root.s))
            return refuse(path); /* a link to nothing may yet lead anywhere */
        known = folder_of(known.s);
    }
    *real = path_of("%s%s", found.s, whole.s + strlen(known.s));
    return site_relative(found.s) && *real->s ? WEIR_OK : refuse(path);
}

static weir_status_t check_links(const char *absolute, int depth)
{
    path_t real;
    struct stat about;
    if (lstat(absolute, &about) != 0)
        return WEIR_OK;
    if (!realpath(absolute, real.s) && !S_ISLNK(about.st_mode))
        return WEIR_OK; /* its writer has just removed it */
    if (stat(absolute, &about) != 0 || !site_relative(real.s))
        return refuse(absolute);
    if (!S_ISDIR(about.st_mode))
        return S_ISREG(about.st_mode) ? WEIR_OK
                                      : fail(WEIR_INVALID, "'%s' is not a plain file", absolute);
    if (depth == 0)
        return fail(WEIR_INVALID, "'%s' lies too deep to be part of a data set", absolute);
    DIR *folder = opendir(real.s);
    if (!folder)
        return fail_errno("cannot list '%s'", absolute);
    weir_status_t status = WEIR_OK;
    for (const struct dirent *entry; status == WEIR_OK && (entry = readdir(folder));)
        if (entry->d_type != DT_REG && entry->d_name[0] != '.')
            status = check_links(path_of("%s/%s", real.s, entry->d_name).s, depth - 1);
    closedir(folder);
    return status;
}

weir_status_t site_check_links(const char *absolute)
{
    return check_links(absolute, LINK_DEPTH);
}

bool path_is_hidden(const char *relative)
{
    return (relative[0] == '.' && relative[1]) || strstr(relative, "/.");
}

uint64_t path_version(const char *absolute)
{
    struct stat about;
    if (stat(absolute, &about) != 0)
        return 0;
    int64_t marks[] = {(int64_t)about.st_ino, about.st_size, about.st_ctim.tv_sec,
                       about.st_ctim.tv_nsec};
    return XXH3_64bits(marks, sizeof marks) >> 16 | 1;
}

double modified_time(const struct stat *about)
{
    return (double)about->st_mtim.tv_sec + 1e-9 * (double)about->st_mtim.tv_nsec;
}

static weir_status_t load(int fd, const char *path, size_t most, weir_buffer_t *contents)
{
    struct stat about;
    if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode))
        return fail(WEIR_INVALID, "'%s' is not a plain file", path);
    size_t size = (size_t)about.st_size;
    if (size > most)
        return fail(WEIR_FULL, "'%s' is larger than %s", path, size_text(most).s);
    if (!weir_buffer_extend(contents, size + 1))
        return fail_memory();
    contents->data[--contents->size] = '\0';
    return io_read_at(fd, contents->data + contents->size - size, size, 0, path);
}

weir_status_t file_load(const char *absolute, size_t most, weir_buffer_t *contents)
{
    int fd = open(absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return fail_errno("cannot open '%s'", absolute);
    weir_status_t status = load(fd, absolute, most, contents);
    close(fd);
    return status;
}

weir_status_t file_store(const char *absolute, const char *text, mode_t mode)
{
    char mark[17];
    TRY(random_digits(mark, 8));
    path_t draft = path_of("%s/.draft-%s", folder_of(absolute).s, mark);
    int fd = open(draft.s, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return fail_errno("cannot write '%s'", absolute);
    struct stat old;
    if (stat(absolute, &old) == 0)
        fchmod(fd, old.st_mode & 0777);
    weir_status_t status = io_write_at(fd, text, strlen(text), 0, absolute);
    if (status == WEIR_OK && (fsync(fd) != 0 || rename(draft.s, absolute) != 0))
        status = fail_errno("cannot write '%s'", absolute);
    close(fd);
    if (status != WEIR_OK)
        unlink(draft.s);
    return status;
}

static void put_digits(char *digits, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
}

weir_status_t random_digits(char *digits, size_t bytes)
{
    unsigned char random[TOKEN_BYTES];
    TRY(io_random(random, sizeof random));
    put_digits(digits, random, MIN(bytes, sizeof random));
    return WEIR_OK;
}

void digest_digits(char *digits, const char *text)
{
    unsigned char digest[DIGEST_BYTES];
    put_digits(digits, SHA256((const unsigned char *)text, strlen(text), digest), sizeof digest);
}
