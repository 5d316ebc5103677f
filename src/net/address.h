/* Addresses: "id=ID;place=PLACE;host=NAME;TRANSPORT=ROUTE,ROUTE;..." */
#ifndef WEIR_NET_ADDRESS_H
#define WEIR_NET_ADDRESS_H

#include <weir/net.h>

typedef struct identity {
    uint64_t id;    /* random, so that a stale address matches no later endpoint; 0 matches any */
    uint64_t place; /* equal for the processes of one boot and network namespace; 0 if unknown */
} identity_t;

typedef struct address_part {
    char text[WEIR_ADDRESS_MAX];
} address_part_t;

weir_status_t identity_make(identity_t *identity);

/* `address` has WEIR_ADDRESS_MAX bytes. */
void address_start(char *address, const identity_t *identity);
weir_status_t address_add(char *address, const char *key, const char *value);

/* Fails with WEIR_INVALID if the text is no address. */
weir_status_t address_identity(const char *address, identity_t *identity);

/* One of the comma-separated values of a key. False if there are not so many. */
bool address_value(const char *address, const char *key, size_t index, address_part_t *value);

#endif
