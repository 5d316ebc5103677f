/* Choosing among libfabric's providers. */
#ifndef WEIR_OFI_PROVIDER_H
#define WEIR_OFI_PROVIDER_H

#include <weir/transport.h>

#include "library.h"

/* Returns why there is none, or NULL. The caller frees *chosen. */
const char *provider_choose(const weir_fabric_setup_t *setup, struct fi_info **chosen);

/* Whether its atomic operations are also atomic with the owner's processor. */
bool provider_has_atomics(const struct fi_info *provider);

/* The largest message to send with it. */
size_t provider_message_max(const struct fi_info *provider);

#endif
