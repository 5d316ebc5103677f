#include "overlay/protocol/credit.h"

#include <stdlib.h>

void credit_spend(credit_t *credit, link_t *link, const record_t *record)
{
    credit->spent += record_cost(record);
    link_pass(link, record);
}

void credit_repay(credit_t *credit, link_t *link, uint64_t stream)
{
    if (credit->owed < CREDIT_WINDOW / 2)
        return;
    link_send(link, .kind = RECORD_CREDIT, .stream = stream, .number = credit->owed);
    credit->owed = 0;
}

void credit_receive(credit_t *credit, const record_t *record)
{
    credit->spent -= MIN(credit->spent, record->number);
}

void backlog_release(void *record)
{
    parcel_release(((record_t *)record)->parcel);
    free(record);
}

void backlog_add(machine_t *machine, queue_t *backlog, const record_t *record)
{
    record_t *kept = calloc(1, sizeof *kept);
    if (!machine_got(machine, kept && record_keep(record, kept) && queue_push(backlog, kept)) &&
        kept)
        backlog_release(kept);
}

void backlog_drop_waves(queue_t *backlog)
{
    size_t left = 0;
    for (size_t i = 0; i < backlog->count; i++) {
        record_t *record = queue_at(backlog, i);
        if (record->kind == RECORD_WAVE)
            backlog_release(record);
        else
            backlog->items[backlog->first + left++] = record;
    }
    backlog->count = left;
}
