/* Allocated regions that are registered with a library.
 *
 * A peer's operation may arrive after the region is freed. Some libraries would then write to its
 * old address unchecked, and others end the connection. So the pages are given back at once, and
 * blank ones keep the addresses and the registration until every peer has released its key. */
#include <stdlib.h>
#include <sys/mman.h>

#include "net/fabric/port.h"
#include "net/window.h"

/* How long the operations of a peer whose connection has ended may still arrive. */
static const double QUARANTINE = 10;

typedef struct exposure {
    list_t node;
    port_t *port;
    weir_region_t *region; /* NULL once it is freed */
    weir_region_key_t key;
    void *data;
    size_t size;
    void *memory; /* the library's; NULL once withdrawn */
    unsigned holders;
    double quiet_at;
    bool at_risk; /* a peer that may be only stopped still has the key */
} exposure_t;

static exposure_t *expose(port_t *port, weir_region_t *region, unsigned rights)
{
    exposure_t *exposure = malloc(sizeof *exposure);
    if (!exposure)
        return NULL;
    *exposure = (exposure_t){.port = port,
                             .region = region,
                             .key = region->key,
                             .data = region->data,
                             .size = region_extent(region->size)};
    const char *failure = port->table->enroll(port->library, exposure->data, exposure->size, rights,
                                              &exposure->memory);
    if (failure) {
        log_warning("%s cannot register a region of %s, which will move as messages: %s",
                    port->transport->name, size_text(region->size).s, failure);
        free(exposure);
        return NULL;
    }
    list_append(&port->exposures, &exposure->node);
    return region->exposure = exposure;
}

bool exposure_offer(weir_connection_t *connection, weir_region_t *region, unsigned *rights)
{
    link_t *link = connection->fabric;
    port_t *port = link->port;
    if (!port->facts.atomics)
        *rights &= ~(unsigned)WEIR_REMOTE_ATOMIC;
    exposure_t *exposure = region->exposure ? region->exposure : expose(port, region, *rights);
    if (!exposure || exposure->port != port || link->holds.count == 2 * WINDOWS ||
        !ARRAY_PUSH(link->holds, exposure))
        return false;
    exposure->holders++;
    return true;
}

void exposure_pack(const weir_region_t *region, weir_buffer_t *answer)
{
    const port_t *port = region->exposure->port;
    weir_bytes_t packed = port->table->pack(port->library, region->exposure->memory);
    weir_buffer_bytes(answer, packed.data, packed.size);
}

bool exposure_pins(const weir_region_t *region)
{
    LOCKED(region->endpoint);
    return region->exposure && region->exposure->port->facts.pins;
}

static void withdraw(exposure_t *exposure)
{
    if (exposure->memory)
        exposure->port->table->withdraw(exposure->port->library, exposure->memory);
    exposure->memory = NULL;
}

static void destroy(exposure_t *exposure)
{
    withdraw(exposure);
    if (exposure->region)
        exposure->region->exposure = NULL;
    else
        munmap(exposure->data, exposure->size);
    list_remove(&exposure->node);
    free(exposure);
}

static void settle(exposure_t *exposure)
{
    port_t *port = exposure->port;
    if (exposure->region || exposure->holders > 0)
        return;
    if (clock_now() < exposure->quiet_at) {
        if (!timer_is_running(&port->sweep))
            timer_start(&port->sweep, QUARANTINE);
    } else if (exposure->at_risk && !port->facts.checks_keys) {
        withdraw(exposure);
    } else {
        destroy(exposure);
    }
}

void exposure_retire(weir_region_t *region)
{
    exposure_t *exposure = region->exposure;
    if (!exposure)
        return;
    exposure->region = NULL;
    region->data = NULL;
    /* If this fails, the old pages serve as well. */
    (void)mmap(exposure->data, exposure->size, PROT_READ | PROT_WRITE,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    settle(exposure);
}

weir_status_t exposure_released(weir_connection_t *connection, wire_frame_t *frame)
{
    link_t *link = connection->fabric;
    weir_region_key_t key = weir_cursor_u64(&frame->body);
    for (size_t i = 0; link && i < link->holds.count; i++) {
        exposure_t *exposure = link->holds.items[i];
        if (exposure->key == key) {
            link->holds.items[i] = link->holds.items[--link->holds.count];
            exposure->holders--;
            settle(exposure);
            return WEIR_OK;
        }
    }
    return fail_protocol("the release of a key that it does not have");
}

void exposures_abandon(link_t *link, bool for_good)
{
    for (size_t i = 0; i < link->holds.count; i++) {
        exposure_t *exposure = link->holds.items[i];
        exposure->holders--;
        exposure->at_risk |= !for_good;
        exposure->quiet_at = clock_now() + QUARANTINE;
        settle(exposure);
    }
    free(link->holds.items);
}

void exposures_sweep(void *context)
{
    port_t *port = context;
    LIST_EACH (node, &port->exposures)
        settle(CONTAINER_OF(node, exposure_t, node));
}

void exposures_free(port_t *port)
{
    LIST_EACH (node, &port->exposures)
        destroy(CONTAINER_OF(node, exposure_t, node));
}
