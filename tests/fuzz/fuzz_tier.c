/* Takes an input as a record of the tiers' journal, and as the target of a link. A record that is
 * accepted comes back the same once it has been written. */
#include "fuzz.h"
#include "tier/core/core.h"

static const settings_t settings = {
    .node = "n1", .tier_count = 1, .tiers = {{.path = "/fast/weir-tier.n1"}}};
static const node_t node = {.settings = &settings, .state = "."};

static void try_record(const uint8_t *data, size_t size)
{
    record_t record, again;
    put_file(record_path(&node, 1).s, data, size);
    if (!record_read(&node, 1, &record))
        return;
    REQUIRE(record.path.s[0] == '/');
    (void)is_draft(last_name(draft_path(record.path.s, 1).s));
    REQUIRE(record_write(&node, &record, false) && record_read(&node, 1, &again));
    REQUIRE(memcmp(&record, &again, offsetof(record_t, job)) == 0);
    REQUIRE_TEXT(again.job, record.job);
    REQUIRE_TEXT(again.path.s, record.path.s);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (fence_enter())
        REQUIRE(mkdir("journal", 0777) == 0);
    try_record(data, size);
    char *target = strndup((const char *)data, size);
    link_t link = link_parse(&node, target);
    REQUIRE(link.tier < 0 || link.kind == LINK_OWN);
    free(target);
    fence_leave();
    return 0;
}
