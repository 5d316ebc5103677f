#include "store/roster.h"

#include <inttypes.h>
#include <stdio.h>

enum { ROSTER_VERSION = 1 };

short_text_t roster_name(uint64_t id)
{
    short_text_t name;
    snprintf(name.s, sizeof name.s, "%016" PRIx64, id);
    return name;
}

void roster_encode(const applicant_t *applicant, weir_buffer_t *out)
{
    weir_buffer_u8(out, ROSTER_VERSION);
    weir_buffer_u64(out, applicant->id);
    weir_buffer_u32(out, (uint32_t)applicant->seat);
    weir_buffer_u32(out, applicant->replicas);
    weir_buffer_text(out, applicant->name);
    weir_buffer_u64(out, applicant->persistence);
}

bool roster_decode(const weir_dir_member_t *member, applicant_t *applicant)
{
    weir_cursor_t in = weir_cursor(member->metadata.data, member->metadata.size);
    uint8_t version = weir_cursor_u8(&in);
    applicant->id = weir_cursor_u64(&in);
    applicant->seat = (int)weir_cursor_u32(&in);
    applicant->replicas = weir_cursor_u32(&in);
    applicant->name = weir_cursor_text(&in);
    applicant->persistence = weir_cursor_u64(&in);
    return !in.failed && version == ROSTER_VERSION && applicant->seat >= WEIR_ANY_SEAT &&
           applicant->seat < WEIR_SEATS;
}

const weir_dir_member_t *roster_find(const weir_dir_entry_t *entry, uint64_t id)
{
    short_text_t name = roster_name(id);
    for (size_t i = 0; entry && i < entry->member_count; i++)
        if (strcmp(entry->members[i]->name, name.s) == 0)
            return entry->members[i];
    return NULL;
}
