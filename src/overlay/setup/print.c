/* A setup as a DOT graph. No name of a session, domain or host has a character to escape. */
#include <stdio.h>

#include "overlay/setup/parts.h"

static void print_domain(const domain_t *domain, weir_buffer_t *out)
{
    const char *name = domain->settings.name;
    const place_t *places = domain->places.items;
    buffer_print(out, "  subgraph \"cluster_%s\" {\n    label=\"%s\"\n", name, name);
    for (size_t i = 0; i < domain->places.count; i++) {
        const place_t *place = &places[i];
        char port[8] = "";
        if (place->port != 0)
            snprintf(port, sizeof port, ":%u", place->port);
        buffer_print(out, "    \"%s/%u\" [host=\"%s\", label=\"%s%s\"%s]\n", name, place->order,
                     place->host, place->host, port, i == 0 ? ", shape=box" : "");
        for (size_t child = i + 1; child <= i + place->descendants;
             child += places[child].descendants + 1)
            buffer_print(out, "    \"%s/%u\" -> \"%s/%u\"\n", name, place->order, name,
                         places[child].order);
    }
    buffer_print(out, "  }\n");
}

void setup_print_dot(const setup_t *setup, weir_buffer_t *out)
{
    const domain_t *domains = setup->domains.items;
    size_t count = setup->domains.count;
    buffer_print(out, "digraph \"%s\" {\n", setup->session.name);
    for (size_t i = 0; i < count; i++)
        print_domain(&domains[i], out);
    for (size_t i = 0; count > 1 && i < count; i++)
        buffer_print(out, "  \"%s/0\" -> \"%s/0\" [style=dashed, constraint=false]\n",
                     domains[i].settings.name, domains[(i + 1) % count].settings.name);
    buffer_print(out, "}\n");
}
