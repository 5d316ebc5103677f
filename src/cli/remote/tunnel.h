/* Live steps between hosts. A `weir cp` at the source relays them to a stream of one rank, on one
 * port of loopback; ssh forwards that port; and another `weir cp` reads from it. */
#ifndef WEIR_CLI_REMOTE_TUNNEL_H
#define WEIR_CLI_REMOTE_TUNNEL_H

#include "cli/command.h"
#include "cli/remote/link.h"

weir_status_t tunnel_copy(const link_t *link, place_t from, place_t to,
                          const arguments_t *arguments);

#endif
