/* Checks the ranges of the shared boundary, and finds the modules that they join. */
#include <inttypes.h>
#include <stdlib.h>

#include "flow/plan/build.h"

typedef struct claim {
    weir_span_t range;
    module_t *module;
} claim_t;

typedef LIST_OF(claim_t) claims_t;

static int compare_claims(const void *a, const void *b)
{
    const claim_t *left = a, *right = b;
    return (left->range.first > right->range.first) - (left->range.first < right->range.first);
}

static module_t *boundary_of(const module_t *module)
{
    module_t *root = module->neighbour;
    while (root && root->neighbour != root)
        root = root->neighbour = root->neighbour->neighbour;
    return root;
}

static void join(workflow_t *flow, module_t *writer, module_t *reader)
{
    if (writer == reader || writer->mentions == 0 || reader->mentions == 0)
        return;
    module_t *both[] = {writer, reader};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (!both[i]->neighbour) {
            both[i]->neighbour = both[i];
            both[i]->neighbours = 1;
        }
    }
    add_link(flow, writer, reader, LINK_BOUNDARY, "");
    module_t *kept = boundary_of(writer), *joined = boundary_of(reader);
    if (kept != joined) {
        joined->neighbour = kept;
        kept->neighbours += joined->neighbours;
    }
}

static claims_t sorted_writes(workflow_t *flow)
{
    claims_t claims = {0};
    size_t count = 0;
    for (size_t i = 0; i < flow->modules.count; i++)
        count += flow->modules.items[i].public.write_count;
    MAKE_LIST(flow, claims, count);
    claim_t *next = claims.items;
    for (size_t i = 0; i < flow->modules.count; i++) {
        module_t *module = &flow->modules.items[i];
        for (size_t j = 0; j < module->public.write_count; j++)
            *next++ = (claim_t){module->public.writes[j], module};
    }
    qsort(claims.items, claims.count, sizeof(claim_t), compare_claims);
    return claims;
}

static void join_writers(workflow_t *flow, claims_t claims, module_t *reader, weir_span_t range)
{
    BISECT(at, claims.count, claims.items[at].range.last < range.first);
    for (; at < claims.count && claims.items[at].range.first <= range.last; at++)
        join(flow, claims.items[at].module, reader);
}

void join_boundaries(workflow_t *flow)
{
    claims_t claims = sorted_writes(flow);
    for (size_t i = 1; i < claims.count; i++) {
        const claim_t *before = &claims.items[i - 1], *claim = &claims.items[i];
        if (claim->range.first > before->range.last)
            continue;
        const claim_t *later = claim->module > before->module ? claim : before;
        const claim_t *earlier = later == claim ? before : claim;
        module_problem(flow, later->module, later->module->writes_line, "shared_bc_write",
                       "its write range [%" PRIu64 ", %" PRIu64 "] overlaps [%" PRIu64 ", %" PRIu64
                       "] of '%s', on line %d",
                       later->range.first, later->range.last, earlier->range.first,
                       earlier->range.last, earlier->module->public.name,
                       earlier->module->writes_line);
    }
    for (size_t i = 0; i < flow->modules.count && flow->public.problem_count == 0; i++) {
        module_t *module = &flow->modules.items[i];
        for (size_t j = 0; j < module->public.read_count; j++)
            join_writers(flow, claims, module, module->public.reads[j]);
    }
    for (size_t i = 0; i < flow->modules.count; i++)
        flow->modules.items[i].neighbour = boundary_of(&flow->modules.items[i]);
}
