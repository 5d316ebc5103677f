/* The conformance suite on a state folder. */
#include "dir/conformance.h"

static const char *start_host(child_t *server)
{
    *server = spawn_actor((role_t){"state", LONG_LEASE, .host = true});
    REQUIRE(agrees(server, "hosting"));
    return "state";
}

int main(void)
{
    return run_conformance(&(variant_t){start_host, .short_lease = 0.7, .notices_death = true});
}
