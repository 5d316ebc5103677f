/* A step is a stamp's words, which the ranks share out, and the stamp again as a scalar. */
#include <string.h>

#include "worker.h"

static uint64_t words[MOST_WORDS];

static weir_status_t put_step(weir_writer_t *writer, uint64_t stamp, int rank, int ranks)
{
    uint64_t count = stamp_fill(stamp, words) / sizeof *words;
    uint64_t start = count * rank / ranks, end = count * (rank + 1) / ranks;
    weir_box_t box = {.ndim = 1, .shape = {count}, .start = {start}, .count = {end - start}};
    void *room;
    if (stamp % 3)
        weir_write(writer, "words", WEIR_U64, &box, words + start);
    else if (weir_reserve(writer, "words", WEIR_U64, &box, &room) == WEIR_OK)
        memcpy(room, words + start, (end - start) * sizeof *words);
    weir_write(writer, "stamp", WEIR_U64, NULL, &stamp);
    return weir_commit(writer); /* which fails if any of the above did */
}

/* With a detail, the first failure ends it, as it does most simulations. */
weir_status_t write_steps(const command_t *command)
{
    int rank, ranks;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = pair_group(&rank, &ranks);
    weir_writer_t *writer;
    weir_status_t status = weir_writer_open(&writer, command->place, &options);
    if (status != WEIR_OK)
        return status;
    for (uint64_t turn = 0; turn < command->limit && !pair_any(is_told(turn)); turn++) {
        uint64_t stamp = command->first + turn;
        say("try %" PRIu64, stamp);
        status = turn == 1 && sabotages("lose") ? WEIR_OK : put_step(writer, stamp, rank, ranks);
        if (report("commit", stamp, status) != WEIR_OK && command->detail) {
            weir_writer_abort(writer);
            return status;
        }
    }
    say("closing");
    return weir_writer_close(writer);
}

static weir_status_t read_step(weir_reader_t *reader)
{
    uint64_t index = weir_current_step(reader)->index, stamp = 0;
    const weir_variable_t *variable;
    const void *data = words;
    weir_status_t status = weir_find_variable(reader, "words", &variable);
    if (status == WEIR_OK)
        status = index % 2 ? weir_read(reader, "words", WEIR_U64, NULL, words, sizeof words)
                           : weir_borrow(reader, "words", WEIR_U64, NULL, &data);
    if (status == WEIR_OK)
        status = weir_read(reader, "stamp", WEIR_U64, NULL, &stamp, sizeof stamp);
    if (status == WEIR_OK)
        say("step %" PRIu64 " %" PRIu64, index,
            stamp_of(data, variable->bytes) == stamp ? stamp : 0);
    return status;
}

static weir_status_t close_after(weir_reader_t *reader, weir_status_t status)
{
    report("stopped", 0, status);
    weir_reader_close(reader);
    return status;
}

/* Told to stop, it first takes what there is, and fails with WEIR_TIMEOUT if no end follows. */
weir_status_t follow_steps(const command_t *command)
{
    weir_reader_t *reader;
    weir_status_t status = weir_reader_open(&reader, command->place, NULL);
    while (status == WEIR_OK) {
        do
            status = weir_next_step(reader, 0.05);
        while (status == WEIR_TIMEOUT && !is_told(0));
        if (status == WEIR_OK)
            status = read_step(reader);
    }
    return close_after(reader, status);
}

/* Every step that is stored now, going on past those that cannot be read. */
weir_status_t scan_steps(const command_t *command)
{
    weir_reader_t *reader;
    uint64_t count = 0;
    weir_status_t status = weir_reader_open(&reader, command->place, NULL);
    if (status == WEIR_OK)
        status = weir_step_count(reader, &count);
    for (uint64_t index = 0; status == WEIR_OK && index < count; index++) {
        weir_status_t found = weir_seek(reader, index);
        if (found != WEIR_OK || (found = read_step(reader)) != WEIR_OK)
            report("unread", index, found);
    }
    return close_after(reader, status);
}
