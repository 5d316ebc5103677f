#include "array/engine/file/publisher.h"

#include "array/engine/file/remarks.h"

static weir_status_t store_sections(publisher_t *publisher, output_t *output,
                                    const weir_record_t *record, bool may_repeat)
{
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        if (may_repeat && !(record->changed & 1U << i))
            continue;
        weir_bytes_t bytes = record->sections[i];
        extent_t *extent = &publisher->last.sections[i];
        *extent = (extent_t){0, bytes.size, kernel_checksum(bytes.data, bytes.size)};
        if (bytes.size)
            TRY(output_bytes(output, bytes, &extent->offset));
    }
    return WEIR_OK;
}

weir_status_t publisher_commit(publisher_t *publisher, output_t *output,
                               const weir_record_t *record, const weir_bytes_t *placements,
                               int ranks, bool *stands)
{
    const head_t *head = &publisher->ledger.head;
    step_record_t *stored = &publisher->last;
    bool may_repeat = publisher->last_is_usable && !head->rolling;
    publisher->last_is_usable = *stands = false;
    TRY(failure_raise(&publisher->unsure));
    TRY(ledger_prepare(&publisher->ledger, record, &stored->first_kept));
    stored->segment_id = head_last(head)->id;
    stored->step = head_steps(head);
    stored->has_time = record->has_time;
    stored->time = record->time;
    TRY(store_sections(publisher, output, record, may_repeat));

    uint64_t offset;
    weir_buffer_t *encoded = &publisher->record;
    weir_buffer_clear(encoded);
    step_record_encode(stored, placements, ranks, encoded);
    TRY(weir_buffer_status(encoded));
    TRY(output_bytes(output, buffer_contents(encoded), &offset));
    TRY(output_flush(output));
    weir_status_t status = ledger_commit(&publisher->ledger, offset, (uint32_t)encoded->size);
    *stands = head_steps(head) > stored->step;
    publisher->last_is_usable = status == WEIR_OK;
    return *stands ? failure_keep(&publisher->unsure, status) : status;
}

weir_status_t publisher_remark(const publisher_t *publisher, weir_bytes_t remark)
{
    const ledger_t *ledger = &publisher->ledger;
    if (!ledger->recorded)
        return WEIR_OK;
    TRY(claim_check(&ledger->claim));
    return remarks_store(ledger->folder, &ledger->head, remark, ledger->durable);
}

void publisher_close(publisher_t *publisher)
{
    ledger_close(&publisher->ledger);
    weir_buffer_free(&publisher->record);
}
