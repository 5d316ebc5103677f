#include "flow/run/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

unsigned last_run_number(const char *folder, const char *name)
{
    DIR *runs = opendir(path_of("%s/" WEIR_RUNS_FOLDER, folder).s);
    size_t length = strlen(name);
    unsigned last = 0;
    for (const struct dirent *entry; runs && (entry = readdir(runs));) {
        if (strncmp(entry->d_name, name, length) != 0 || entry->d_name[length] != '.')
            continue;
        const char *digits = entry->d_name + length + 1;
        if (strspn(digits, "0123456789") == strlen(digits) && strlen(digits) < 10)
            last = MAX(last, (unsigned)strtoul(digits, NULL, 10));
    }
    if (runs)
        closedir(runs);
    return last;
}

path_t run_folder(const char *folder, const char *name, unsigned number)
{
    return path_from(folder, path_of(WEIR_RUNS_FOLDER "/%s.%u", name, number).s);
}

weir_status_t weir_last_run(const char *workflow_path, char **result)
{
    char *folder, *name;
    *result = NULL;
    TRY(workflow_locate(workflow_path, &folder, &name));
    unsigned number = last_run_number(folder, name);
    if (number > 0)
        *result = strdup(run_folder(folder, name, number).s);
    free(folder);
    free(name);
    if (number == 0)
        return fail(WEIR_NOT_FOUND, "%s has not been run", workflow_path);
    return *result ? WEIR_OK : fail_memory();
}

bool is_other_file(const char *path, const char *other)
{
    struct stat first, second;
    return strcmp(path, other) != 0 && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           (first.st_dev != second.st_dev || first.st_ino != second.st_ino);
}

weir_status_t make_folders_for(const char *path)
{
    path_t folder = path_of("%.*s", (int)(basename(path) - path), path);
    if (access(folder.s, F_OK) == 0)
        return WEIR_OK;
    for (char *slash = folder.s; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(folder.s, 0777) != 0 && errno != EEXIST)
            return fail_errno("cannot make the folder %s", folder.s);
    }
    return WEIR_OK;
}

weir_status_t replace_file(const char *path, weir_bytes_t contents)
{
    path_t draft = path_of("%s.new", path);
    int fd = open(draft.s, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno("cannot write %s", path);
    weir_status_t status = io_write_at(fd, contents.data, contents.size, 0, path);
    if ((close(fd) != 0 || status != WEIR_OK || rename(draft.s, path) != 0) && status == WEIR_OK)
        status = fail_errno("cannot write %s", path);
    return status;
}
