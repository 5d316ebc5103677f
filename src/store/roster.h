/* The servers that hold a lease on a pool's entry in the directory. */
#ifndef WEIR_STORE_ROSTER_H
#define WEIR_STORE_ROSTER_H

#include <weir/dir.h>

#include "store/layout.h"

/* The name and the metadata under which an applicant joins the entry. */
short_text_t roster_name(uint64_t id);
void roster_encode(const applicant_t *applicant, weir_buffer_t *out);

/* False if the member is not a server. The applicant points into it. */
bool roster_decode(const weir_dir_member_t *member, applicant_t *applicant);

/* NULL if the server holds no lease, or `entry` is NULL. */
const weir_dir_member_t *roster_find(const weir_dir_entry_t *entry, uint64_t id);

#endif
