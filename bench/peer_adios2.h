/* What every contender on ADIOS2's C interface needs. */
#ifndef WEIR_BENCH_PEER_ADIOS2_H
#define WEIR_BENCH_PEER_ADIOS2_H

#include <adios2_c.h>
#include <err.h>
#include <stdlib.h>

static inline void check(adios2_error error)
{
    if (error != adios2_error_none)
        errx(1, "ADIOS2 failed with error %d", (int)error);
}

static inline void *present(void *handle)
{
    if (!handle)
        errx(1, "ADIOS2 returned no handle");
    return handle;
}

/* Left to itself, SST sends datagrams to a host on the internet and listens on every interface. */
static inline void stay_on_loopback(void)
{
    setenv("ATOM_SERVER_HOST", "0.0.0.0", 1);
    setenv("FORMAT_SERVER_HOST", "127.0.0.1", 1);
    setenv("ADIOS2_IP", "127.0.0.1", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("FI_PROVIDER", "tcp", 1);
    setenv("FI_TCP_IFACE", "lo", 1);
}

#endif
