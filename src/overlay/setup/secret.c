#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "overlay/setup/parts.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool read_digits(const char *text, weir_secret_t *secret)
{
    text += strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    text += strspn(text, BLANKS);
    for (size_t i = 0; i < sizeof secret->bytes; i++, text += 2) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        secret->bytes[i] = (unsigned char)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return !text[strspn(text, BLANKS)];
}

static weir_status_t read_secret(int fd, const session_settings_t *session, weir_secret_t *secret)
{
    const char *path = session->secret;
    struct stat file;
    if (fstat(fd, &file) != 0)
        return fail_errno("cannot read the secret %s", path);
    if (!S_ISREG(file.st_mode))
        return fail(WEIR_INVALID, "the secret %s is not a file", path);
    if (file.st_mode & (session->group ? 037 : 077))
        return fail(WEIR_DENIED,
                    "the secret %s has mode %04o, and so is open to others; chmod %s it", path,
                    file.st_mode & 0777, session->group ? "640" : "600");
    char text[256] = "";
    if (file.st_size < (off_t)sizeof text)
        TRY(io_read_at(fd, text, (size_t)file.st_size, 0, path));
    if (!read_digits(text, secret))
        return fail(
            WEIR_INVALID,
            "the secret %s must hold 64 hexadecimal digits, as `openssl rand -hex 32` prints",
            path);
    return WEIR_OK;
}

weir_status_t setup_secret(const session_settings_t *session, weir_secret_t *secret)
{
    if (!session->secret)
        return io_random(secret, sizeof *secret);
    int fd = open(session->secret, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_errno("cannot open the secret %s", session->secret);
    weir_status_t status = read_secret(fd, session, secret);
    close(fd);
    return status;
}
