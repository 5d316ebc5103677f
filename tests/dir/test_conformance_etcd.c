/* The conformance suite on a real etcd. */
#include "dir/conformance.h"
#include "support/etcd.h"

static const char *start_etcd(child_t *server)
{
    static etcd_t etcd;
    etcd = (etcd_t){0};
    etcd_start(&etcd);
    *server = etcd.process;
    return etcd.location;
}

int main(void)
{
    return run_conformance(&(variant_t){start_etcd, .short_lease = ETCD_LEASE});
}
