/* stdio makes its system calls from within libc, out of reach. So a stream on a held file is one of
 * fopencookie()'s, which makes them through this library. */
#include "tier/preload/preload.h"

static ssize_t stream_read(void *cookie, char *data, size_t size)
{
    return read((int)(intptr_t)cookie, data, size);
}

static ssize_t stream_write(void *cookie, const char *data, size_t size)
{
    size_t done = 0;
    for (ssize_t more;
         done < size && (more = write((int)(intptr_t)cookie, data + done, size - done)) > 0;)
        done += (size_t)more;
    return (ssize_t)done;
}

static int stream_seek(void *cookie, off64_t *offset, int whence)
{
    *offset = lseek((int)(intptr_t)cookie, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

static int stream_close(void *cookie)
{
    return close((int)(intptr_t)cookie);
}

WRAP(FILE *, fdopen, int fd, const char *mode)
{
    if (!is_held(fd))
        return NEXT(fdopen)(fd, mode);
    if (*mode == 'a' && fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_APPEND) != 0)
        return NULL;
    FILE *stream =
        fopencookie((void *)(intptr_t)fd, (char[]){*mode, strchr(mode, '+') ? '+' : '\0', '\0'},
                    (cookie_io_functions_t){stream_read, stream_write, stream_seek, stream_close});
    if (stream) {
        stream->_fileno = fd;      /* for fileno(), on which C++'s streams rest */
        stream->_wide_data = NULL; /* or freopen() would write through it */
    }
    return stream;
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
    if (!is_active() || !path || !*mode || !strchr("rwa", *mode) || strchr(mode, ',') ||
        !client_may_manage(AT_FDCWD, path)) {
        FILE *plain = NEXT(fopen)(path, mode);
        return plain || !has_reached(AT_FDCWD, path) ? plain : NEXT(fopen)(path, mode);
    }
    int flags = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    flags |= *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;
    flags |= (strchr(mode, 'x') ? O_EXCL : 0) | (strchr(mode, 'e') ? O_CLOEXEC : 0);
    int fd = open(path, flags, 0666);
    if (fd >= 0 && *mode == 'a' && !strchr(mode, '+'))
        lseek(fd, 0, SEEK_END);
    FILE *stream = fd < 0 ? NULL : wrap_fdopen(fd, mode);
    if (!stream)
        close_quietly(fd);
    return stream;
}

WRAP(FILE *, freopen, const char *path, const char *mode, FILE *stream)
{
    if (is_active()) {
        fflush(stream);
        if (!path)
            client_release(fileno(stream));
        client_forget(fileno(stream));
        if (path && !WITHIN(client_drain(AT_FDCWD, path)))
            return NULL;
    }
    return NEXT(freopen)(path, mode, stream);
}

WRAP(int, fclose, FILE *stream)
{
    if (client_kind(stream->_fileno) != HELD)
        client_forget(stream->_fileno);
    return NEXT(fclose)(stream);
}

ALIAS(fopen, fopen64)
ALIAS(freopen, freopen64)
