#include "dir/answer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/support.h"

enum { MEMBER_VERSION = 1 };

typedef struct shared_entry {
    weir_dir_entry_t entry;
    atomic_size_t references;
    weir_dir_member_t *members;
    const weir_dir_member_t **order;
    char bytes[]; /* the records, then the path */
} shared_entry_t;

void answer_add(weir_keeper_answer_t *answer, const weir_keeper_record_t *record)
{
    weir_buffer_t *out = &answer->records;
    weir_buffer_u8(out, (uint8_t)record->kind);
    weir_buffer_text(out, record->text ? record->text : "");
    weir_buffer_varint(out, record->number);
    weir_buffer_varint(out, record->count);
    weir_buffer_bytes(out, record->value.data, record->value.size);
}

bool answer_next(weir_cursor_t *records, weir_keeper_record_t *record)
{
    if (!records->left)
        return false;
    record->kind = (weir_keeper_kind_t)weir_cursor_u8(records);
    record->text = weir_cursor_text(records);
    record->number = weir_cursor_varint(records);
    record->count = weir_cursor_varint(records);
    record->value = weir_cursor_bytes(records);
    return !records->failed;
}

const char *record_location(const weir_keeper_record_t *record)
{
    const char *text = record->value.data;
    return record->value.size && !text[record->value.size - 1] ? text : NULL;
}

const char *answer_referral(const weir_keeper_answer_t *answer)
{
    weir_cursor_t records = answer_records(answer);
    weir_keeper_record_t first;
    bool refers = answer_next(&records, &first) && first.kind == WEIR_KEEPER_REFERRAL;
    return refers ? record_location(&first) : NULL;
}

void member_value_encode(weir_buffer_t *out, const weir_contact_t *contact, weir_bytes_t metadata)
{
    weir_buffer_u8(out, MEMBER_VERSION);
    weir_buffer_text(out, contact->address);
    weir_buffer_raw(out, &contact->secret, sizeof contact->secret);
    weir_buffer_bytes(out, metadata.data, metadata.size);
}

static weir_status_t member_decode(const weir_keeper_record_t *record, weir_dir_member_t *member)
{
    weir_cursor_t in = weir_cursor(record->value.data, record->value.size);
    if (weir_cursor_u8(&in) > MEMBER_VERSION)
        return fail(WEIR_UNSUPPORTED, "member '%s' is of a later version; upgrade Weir",
                    record->text);
    const char *address = weir_cursor_text(&in);
    const void *secret = weir_cursor_raw(&in, sizeof(weir_secret_t));
    member->metadata = weir_cursor_bytes(&in);
    if (in.failed || strlen(address) >= WEIR_ADDRESS_MAX)
        return fail(WEIR_CORRUPT, "the record of member '%s' is damaged", record->text);
    member->name = record->text;
    member->incarnation = record->number;
    memcpy(member->contact.address, address, strlen(address) + 1);
    memcpy(&member->contact.secret, secret, sizeof(weir_secret_t));
    return WEIR_OK;
}

static int by_incarnation(const void *a, const void *b)
{
    uint64_t first = (*(const weir_dir_member_t *const *)a)->incarnation;
    uint64_t second = (*(const weir_dir_member_t *const *)b)->incarnation;
    return (first > second) - (first < second);
}

static weir_status_t entry_fill(shared_entry_t *shared, size_t size, size_t members)
{
    weir_dir_entry_t *entry = &shared->entry;
    shared->members = calloc(members + 1, sizeof *shared->members);
    shared->order = (const weir_dir_member_t **)calloc(members + 1, sizeof(void *));
    if (!shared->members || !shared->order)
        return fail_memory();
    weir_cursor_t records = weir_cursor(shared->bytes, size);
    for (weir_keeper_record_t record; answer_next(&records, &record);) {
        if (record.kind == WEIR_KEEPER_MEMBER) {
            TRY(member_decode(&record, &shared->members[entry->member_count++]));
        } else if (record.kind == WEIR_KEEPER_ENTRY) {
            entry->epoch = record.number;
            entry->metadata = record.value;
        }
    }
    for (size_t i = 0; i < members; i++)
        shared->order[i] = &shared->members[i];
    qsort((void *)shared->order, members, sizeof(void *), by_incarnation);
    entry->members = shared->order;
    return WEIR_OK;
}

weir_status_t answer_entry(const weir_keeper_answer_t *answer, const char *path,
                           const weir_dir_entry_t **entry)
{
    *entry = NULL;
    bool exists = false;
    size_t members = 0;
    weir_cursor_t records = answer_records(answer);
    for (weir_keeper_record_t record; answer_next(&records, &record);) {
        exists |= record.kind == WEIR_KEEPER_ENTRY;
        members += record.kind == WEIR_KEEPER_MEMBER;
    }
    if (records.failed)
        return fail(WEIR_CORRUPT, "the directory's answer for '%s' is damaged", path);
    if (!exists)
        return WEIR_OK;

    size_t size = answer->records.size;
    size_t path_size = strlen(path) + 1;
    shared_entry_t *shared = calloc(1, sizeof *shared + size + path_size);
    if (!shared)
        return fail_memory();
    atomic_init(&shared->references, 1);
    memcpy(shared->bytes, answer->records.data, size);
    shared->entry.path = memcpy(shared->bytes + size, path, path_size);
    weir_status_t status = entry_fill(shared, size, members);
    if (status == WEIR_OK)
        *entry = &shared->entry;
    else
        weir_dir_entry_release(&shared->entry);
    return status;
}

const weir_dir_entry_t *weir_dir_entry_retain(const weir_dir_entry_t *entry)
{
    if (entry)
        atomic_fetch_add(&((shared_entry_t *)entry)->references, 1);
    return entry;
}

void weir_dir_entry_release(const weir_dir_entry_t *entry)
{
    shared_entry_t *shared = (shared_entry_t *)entry;
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    free(shared->members);
    free((void *)shared->order);
    free(shared);
}
