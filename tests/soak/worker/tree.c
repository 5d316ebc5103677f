/* Back ends send stamps in waves, and echo questions. The front end casts stamps, and asks.
 *
 * Neither ever waits to send, since each must go on receiving for the other to have room. Told
 * once, they stop sending and flush. A back end then leaves, and the front end when it is told
 * again. */
#include <string.h>

#include <weir/overlay.h>

#include "worker.h"

typedef struct member {
    weir_tree_stream_t *stream;
    bool is_front;
    uint64_t next, unanswered;
} member_t;

static weir_status_t hear(member_t *member, const weir_tree_message_t *message)
{
    weir_bytes_t rest = message->data;
    if (!member->is_front) {
        say("got %" PRIu64, stamp_of(rest.data, rest.size));
        return message->kind == WEIR_TREE_QUESTION
                   ? weir_tree_reply(member->stream, message, rest.data, rest.size)
                   : WEIR_OK;
    }
    bool is_answer = message->kind == WEIR_TREE_ANSWER;
    for (weir_tree_part_t part; weir_tree_next_part(&rest, &part);)
        say("%s %" PRIu64, is_answer ? "echo" : "got", stamp_of(part.data.data, part.data.size));
    member->unanswered -= is_answer && !message->more;
    return WEIR_OK;
}

static weir_status_t hear_all(member_t *member)
{
    const weir_tree_message_t *message;
    weir_status_t status = WEIR_OK;
    for (double wait = 0.002; status == WEIR_OK; wait = 0) {
        if ((status = weir_tree_receive(member->stream, wait, &message)) != WEIR_OK)
            break;
        status = hear(member, message);
        weir_tree_release(message);
    }
    return status == WEIR_TIMEOUT ? WEIR_OK : status;
}

static weir_status_t speak(member_t *member)
{
    static uint64_t words[MOST_WORDS];
    size_t size = stamp_fill(member->next, words);
    bool asks = member->is_front && member->next % 3 == 0;
    weir_status_t status = WEIR_OK;
    if (asks || member->next % 4 != 1 || !sabotages("lose"))
        status = asks ? weir_tree_ask(member->stream, NULL, 0, words, size, 0, NULL)
                      : weir_tree_send(member->stream, 0, words, size, 0);
    if (status != WEIR_OK)
        return status == WEIR_TIMEOUT ? WEIR_OK : status;
    say("sent %" PRIu64 " %s", member->next++, asks ? "question" : "");
    member->unanswered += asks;
    return WEIR_OK;
}

static weir_status_t converse(member_t *member)
{
    weir_status_t status = WEIR_OK;
    say("subscribed");
    for (uint64_t turn = 0; status == WEIR_OK && !is_told(turn); turn++)
        if ((status = speak(member)) == WEIR_OK)
            status = hear_all(member);
    for (bool is_flushed = false; status == WEIR_OK && !is_flushed;) {
        weir_status_t flushed = weir_tree_flush(member->stream, 0.01);
        is_flushed = flushed == WEIR_OK && !member->unanswered;
        status = flushed == WEIR_OK || flushed == WEIR_TIMEOUT ? hear_all(member) : flushed;
    }
    if (status == WEIR_OK)
        say("flushed");
    while (status == WEIR_OK && member->is_front && !is_told(0))
        status = hear_all(member);
    return status;
}

static weir_status_t take_part(const command_t *command, bool is_front)
{
    weir_tree_options_t options = WEIR_TREE_OPTIONS_INIT;
    options.domain = (char[]){command->detail[0], '\0'};
    options.rank = strtol(command->detail + 2, NULL, 10);
    weir_tree_service_t *service;
    weir_status_t status = weir_tree_attach(&service, command->place, "soak",
                                            is_front ? WEIR_TREE_FRONT : WEIR_TREE_BACK, &options);
    if (status != WEIR_OK)
        return status;
    member_t member = {.is_front = is_front, .next = command->first};
    const weir_tree_graphs_t *graphs =
        WEIR_TREE_GRAPHS(.up = "digraph { SRC -> SYNC_WAVE -> DATA_GATHER -> SNK }");
    status = weir_tree_subscribe(&member.stream, service, "stamps", is_front ? graphs : NULL);
    if (status == WEIR_OK)
        status = converse(&member);
    report("stopped", 0, status);
    weir_tree_detach(service, status == WEIR_OK ? TIMEOUT : 0);
    return status;
}

weir_status_t be_front_end(const command_t *command)
{
    return take_part(command, true);
}

weir_status_t be_back_end(const command_t *command)
{
    return take_part(command, false);
}
