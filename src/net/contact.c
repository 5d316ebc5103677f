/* Contact files: four lines of text, specified in docs/formats/network.md. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/endpoint.h"

#define CONTACT_MAGIC "weir-contact "

enum { CONTACT_VERSION = 1, CONTACT_MAX = 1024, SECRET_DIGITS = 2 * sizeof(weir_secret_t) };

static size_t contact_encode(const char *address, const weir_secret_t *secret, char *text)
{
    char digits[SECRET_DIGITS + 1];
    OPENSSL_buf2hexstr_ex(digits, sizeof digits, NULL, secret->bytes, sizeof secret->bytes, '\0');
    int size = snprintf(text, CONTACT_MAX, CONTACT_MAGIC "%d\naddress %s\nsecret %s\n",
                        CONTACT_VERSION, address, digits);
    size += snprintf(text + size, CONTACT_MAX - (size_t)size, "checksum %016" PRIx64 "\n",
                     kernel_checksum(text, (size_t)size));
    return (size_t)size;
}

/* The checksum is over the file as Weir writes it, so a copy with other line ends still reads. */
static bool contact_decode(const char *text, weir_contact_t *contact)
{
    _Static_assert(WEIR_ADDRESS_MAX == 512 && SECRET_DIGITS == 64, "the widths below");
    char digits[SECRET_DIGITS + 1];
    char checksum[17];
    char expected[CONTACT_MAX];
    if (sscanf(text, CONTACT_MAGIC "%*d address %511s secret %64s checksum %16s", contact->address,
               digits, checksum) != 3 ||
        strspn(digits, "0123456789ABCDEFabcdef") != SECRET_DIGITS)
        return false;
    OPENSSL_hexstr2buf_ex(contact->secret.bytes, sizeof contact->secret, NULL, digits, '\0');
    size_t size = contact_encode(contact->address, &contact->secret, expected);
    return strlen(checksum) == 16 && memcmp(expected + size - 17, checksum, 16) == 0;
}

weir_status_t unix_group_find(const char *name, gid_t *id)
{
    /* The entry lists the group's members, who can be thousands. */
    const size_t capacity = 4 * MIB;
    char *members = malloc(capacity);
    if (!members)
        return fail_memory();
    struct group entry;
    struct group *found = NULL;
    errno = getgrnam_r(name, &entry, members, capacity, &found);
    weir_status_t status = found   ? WEIR_OK
                           : errno ? fail_errno("cannot look up the group '%s'", name)
                                   : fail(WEIR_INVALID, "there is no Unix group '%s'", name);
    if (found)
        *id = found->gr_gid;
    free(members);
    return status;
}

static weir_status_t fill(int fd, const char *path, const char *address,
                          const weir_secret_t *secret, gid_t group)
{
    if (group != (gid_t)-1 && (fchown(fd, (uid_t)-1, group) != 0 || fchmod(fd, 0640) != 0))
        return fail_errno("cannot share '%s' with the contact group", path);
    char text[CONTACT_MAX];
    return io_write_at(fd, text, contact_encode(address, secret, text), 0, path);
}

static weir_status_t write_contact(const char *path, const char *address,
                                   const weir_secret_t *secret, gid_t group)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot write the contact file '%s'", path);
    weir_status_t status = fill(fd, path, address, secret, group);
    /* NFS reports a failed write only at the close. */
    if ((close(fd) != 0 && status == WEIR_OK) || (status == WEIR_OK && rename(draft, path) != 0))
        status = fail_errno("cannot write the contact file '%s'", path);
    if (status != WEIR_OK)
        unlink(draft);
    return status;
}

weir_status_t weir_contact_publish(weir_endpoint_t *endpoint, const char *path)
{
    if (!*endpoint->address)
        return fail(WEIR_INVALID, "cannot publish '%s': the endpoint does not listen", path);
    return write_contact(path, endpoint->address, &endpoint->secret, endpoint->contact_group);
}

weir_status_t weir_contact_write(const char *path, const weir_contact_t *contact, const char *group)
{
    size_t length = strnlen(contact->address, sizeof contact->address);
    if (length == 0 || length == sizeof contact->address || strpbrk(contact->address, BLANKS))
        return fail(WEIR_INVALID, "cannot write '%s': the contact has no sound address", path);
    gid_t id = (gid_t)-1;
    if (group)
        TRY(unix_group_find(group, &id));
    return write_contact(path, contact->address, &contact->secret, id);
}

/* `text` has CONTACT_MAX bytes. */
static weir_status_t read_text(const char *path, char *text)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, text, CONTACT_MAX - 1);
    bool replaced = size < 0 && errno == ESTALE;
    weir_status_t status =
        size < 0 ? fail_errno("cannot read the contact file '%s'", path) : WEIR_OK;
    if (fd >= 0)
        close(fd);
    text[MAX(size, 0)] = '\0';
    return replaced ? WEIR_NOT_FOUND : status;
}

weir_status_t weir_contact_read(const char *path, weir_contact_t *contact)
{
    char saved[CONTACT_MAX];
    TRY(read_text(path, saved));
    const char *text = saved + strspn(saved, "\xef\xbb\xbf \t\r\n"); /* a byte order mark too */
    size_t magic = MIN(strlen(text), strlen(CONTACT_MAGIC));
    if (strncmp(text, CONTACT_MAGIC, magic) != 0)
        return fail(WEIR_CORRUPT, "'%s' is not a Weir contact file", path);
    long version = strtol(text + magic, NULL, 10);
    if (version > CONTACT_VERSION)
        return fail(WEIR_UNSUPPORTED, "'%s' is a contact file of version %ld; upgrade Weir", path,
                    version);
    if (!contact_decode(text, contact))
        return fail(WEIR_NOT_FOUND, "the contact file '%s' is not whole yet, or is damaged", path);
    return WEIR_OK;
}

void weir_contact_withdraw(weir_endpoint_t *endpoint, const char *path)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    weir_contact_t contact;
    if (weir_contact_read(path, &contact) == WEIR_OK &&
        strcmp(contact.address, endpoint->address) == 0)
        unlink(path);
    failure_raise(&earlier);
}
