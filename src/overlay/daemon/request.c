#include "overlay/daemon/request.h"

#include <stdio.h>
#include <stdlib.h>

void run_encode(const run_t *run, weir_buffer_t *out)
{
    size_t words = 0;
    while (run->command[words])
        words++;
    weir_buffer_u8(out, run->mode);
    weir_buffer_text(out, run->folder);
    weir_buffer_varint(out, run->input.size);
    buffer_append(out, run->input);
    weir_buffer_varint(out, words);
    for (size_t i = 0; i < words; i++)
        weir_buffer_text(out, run->command[i]);
}

void run_decode(weir_cursor_t *in, run_t *run)
{
    run->mode = weir_cursor_u8(in);
    run->folder = weir_cursor_text(in);
    run->input = weir_cursor_bytes(in);
    size_t words = weir_cursor_count(in, 2);
    const char **command = (const char **)calloc(words + 1, sizeof *command);
    for (size_t i = 0; command && i < words; i++)
        command[i] = weir_cursor_text(in);
    run->command = command;
    in->failed |= !command || words == 0 || run->mode > RUN_DAEMON;
}

void self_report_encode(const self_report_t *report, weir_buffer_t *out)
{
    const weir_daemon_info_t *info = &report->info;
    const uint64_t numbers[] = {report->order,    report->parent_domain, report->parent_order,
                                report->planned,  (uint64_t)info->pid,   info->is_leaf,
                                info->has_parent, info->epoch,           info->leaf_count,
                                info->attachments};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        weir_buffer_varint(out, numbers[i]);
    const char *texts[] = {info->domain, info->host, info->trouble, info->awaited};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        weir_buffer_text(out, texts[i]);
}

void self_report_decode(weir_cursor_t *in, self_report_t *report)
{
    weir_daemon_info_t *info = &report->info;
    report->order = (uint32_t)weir_cursor_varint(in);
    report->parent_domain = (uint32_t)weir_cursor_varint(in);
    report->parent_order = (uint32_t)weir_cursor_varint(in);
    report->planned = weir_cursor_varint(in);
    info->pid = (int64_t)weir_cursor_varint(in);
    info->is_leaf = weir_cursor_varint(in);
    info->has_parent = weir_cursor_varint(in);
    info->epoch = weir_cursor_varint(in);
    info->leaf_count = (uint32_t)weir_cursor_varint(in);
    info->attachments = weir_cursor_varint(in);
    info->domain = weir_cursor_text(in);
    info->host = weir_cursor_text(in);
    info->trouble = weir_cursor_text(in);
    info->awaited = weir_cursor_text(in);
}

weir_status_t daemon_launch(const charter_t *charter, const char *host, weir_bytes_t its_charter,
                            weir_process_t **process)
{
    weir_status_t status = weir_launch(
        process,
        WEIR_LAUNCH(.command = DAEMON_COMMAND(charter), .launcher = charter->domain.launcher,
                    .host = host, .launcher_command = charter->domain.launcher_command,
                    .input = its_charter, .output = WEIR_OUTLET_KEEP, .errors = WEIR_OUTLET_KEEP,
                    .keep = 64 * KIB, .detach = true));
    return status_context(status, "cannot start a daemon on %s", host);
}

const char *greeting_find(weir_bytes_t output)
{
    const char *start =
        output.size ? memmem(output.data, output.size, GREETING, strlen(GREETING)) : NULL;
    const char *end = (const char *)output.data + output.size;
    return start && memchr(start, '\n', (size_t)(end - start)) ? start : NULL;
}

weir_status_t greeting_read(const char *greeting, scratch_t *memory, acquaintance_t *daemon)
{
    _Static_assert(WEIR_ADDRESS_MAX == 512, "the widths below");
    char line[2 * WEIR_ADDRESS_MAX + sizeof GREETING];
    char address[WEIR_ADDRESS_MAX], ring_address[WEIR_ADDRESS_MAX];
    snprintf(line, sizeof line, "%.*s", (int)strcspn(greeting, "\n"), greeting);
    if (sscanf(line, GREETING "%511s %511s", address, ring_address) != 2)
        return fail(WEIR_CORRUPT, "a daemon's greeting is damaged");
    daemon->address = scratch_text(memory, address);
    daemon->ring_address = scratch_text(memory, ring_address);
    return daemon->address && daemon->ring_address ? WEIR_OK : fail_memory();
}

short_text_t exit_text(weir_exit_t exit)
{
    short_text_t text;
    snprintf(text.s, sizeof text.s, exit.signal ? "killed by signal %d" : "exit status %d",
             exit.signal ? exit.signal : exit.code);
    return text;
}

weir_status_t daemon_failed(const weir_process_t *process, weir_exit_t exit, const char *host)
{
    const size_t most = 700;
    weir_bytes_t errors = weir_process_errors(process);
    const char *text = errors.data;
    while (errors.size > 0 && strchr(BLANKS, text[errors.size - 1]))
        errors.size--;
    size_t shown = MIN(errors.size, most);
    return fail(WEIR_PEER_LOST, "the daemon on %s did not start (%s)%s%.*s", host,
                exit_text(exit).s, shown ? ": " : "", (int)shown,
                shown ? text + errors.size - shown : "");
}
