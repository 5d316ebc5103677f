/* The records of a keeper's answer, and the entries that are made from them. */
#ifndef WEIR_DIR_ANSWER_H
#define WEIR_DIR_ANSWER_H

#include <weir/keeper.h>

void answer_add(weir_keeper_answer_t *answer, const weir_keeper_record_t *record);

static inline weir_cursor_t answer_records(const weir_keeper_answer_t *answer)
{
    return weir_cursor(answer->records.data, answer->records.size);
}

/* False after the last record. `text` is never NULL. */
bool answer_next(weir_cursor_t *records, weir_keeper_record_t *record);

/* The location in a referral or an item, or NULL. */
const char *record_location(const weir_keeper_record_t *record);

/* Where the answer refers to, or NULL. */
const char *answer_referral(const weir_keeper_answer_t *answer);

/* *entry is NULL if the answer describes none. */
weir_status_t answer_entry(const weir_keeper_answer_t *answer, const char *path,
                           const weir_dir_entry_t **entry);

/* What a keeper stores for a member. */
void member_value_encode(weir_buffer_t *out, const weir_contact_t *contact, weir_bytes_t metadata);

#endif
