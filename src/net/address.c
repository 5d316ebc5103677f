#include "net/address.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/support.h"

static weir_status_t find_place(uint64_t *place)
{
    static const char boot_path[] = "/proc/sys/kernel/random/boot_id";
    static const char network_path[] = "/proc/thread-self/ns/net";
    struct {
        char boot[40];
        uint64_t network;
    } where = {0};
    struct stat network;
    if (stat(network_path, &network) != 0)
        return fail_errno("cannot read '%s'", network_path);
    where.network = network.st_ino;

    int fd = open(boot_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot read '%s'", boot_path);
    weir_status_t status = io_read_at(fd, where.boot, 36, 0, boot_path);
    close(fd);
    *place = kernel_checksum(&where, sizeof where) | 1;
    return status;
}

weir_status_t identity_make(identity_t *identity)
{
    TRY(io_random(&identity->id, sizeof identity->id));
    identity->id |= 1;
    return find_place(&identity->place);
}

void address_start(char *address, const identity_t *identity)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    snprintf(address, WEIR_ADDRESS_MAX, "id=%016" PRIx64 ";place=%016" PRIx64 ";host=%.*s",
             identity->id, identity->place, (int)strcspn(host, ";,\r\n"), host);
}

weir_status_t address_add(char *address, const char *key, const char *value)
{
    size_t used = strlen(address);
    size_t room = WEIR_ADDRESS_MAX - used;
    if ((size_t)snprintf(address + used, room, ";%s=%s", key, value) >= room)
        return fail(WEIR_FULL, "this host has too many addresses; set listen to one interface");
    return WEIR_OK;
}

static const char *find_field(const char *address, const char *key)
{
    size_t length = strlen(key);
    for (const char *field = address; field; field = strchr(field, ';')) {
        field += strspn(field, "; \t");
        if (strncmp(field, key, length) == 0 && field[length] == '=')
            return field + length + 1;
    }
    return NULL;
}

bool address_value(const char *address, const char *key, size_t index, address_part_t *value)
{
    const char *next = find_field(address, key);
    for (; next && index > 0; index--) {
        next += strcspn(next, ",;");
        next = *next == ',' ? next + 1 : NULL;
    }
    if (next)
        snprintf(value->text, sizeof value->text, "%.*s", (int)strcspn(next, ",; \t\r\n"), next);
    return next != NULL;
}

static bool read_number(const char *address, const char *key, uint64_t *number)
{
    address_part_t value;
    char *end;
    *number = 0;
    if (!address_value(address, key, 0, &value))
        return true;
    *number = strtoull(value.text, &end, 16);
    return end != value.text && *end == '\0';
}

weir_status_t address_identity(const char *address, identity_t *identity)
{
    if (strlen(address) >= WEIR_ADDRESS_MAX)
        return fail(WEIR_INVALID, "an address has at most %d bytes", WEIR_ADDRESS_MAX - 1);
    if (strchr(address, '=') && read_number(address, "id", &identity->id) &&
        read_number(address, "place", &identity->place))
        return WEIR_OK;
    return fail(WEIR_INVALID,
                "'%.100s' is not an address; use the endpoint's own text, or tcp=HOST:PORT",
                address);
}
