#include "monitor/protocol.h"

weir_status_t link_open(link_t *link, const weir_monitor_options_t *options, const char *service,
                        weir_tree_role_t role, bool thread)
{
    weir_tree_options_t tree = WEIR_TREE_OPTIONS_INIT;
    TRY(sized_adopt(&tree, sizeof tree, options->tree, "WEIR_TREE_OPTIONS_INIT"));
    tree.thread = thread;
    TRY(weir_tree_attach(&link->service, options->session, service, role, &tree));
    bool merges = role == WEIR_TREE_FRONT && is(service, NODES_SERVICE);
    return weir_tree_subscribe(&link->stream, link->service, "main",
                               merges ? WEIR_TREE_GRAPHS(.up = NODES_GRAPH) : NULL);
}

void link_close(link_t *link)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    weir_tree_detach(link->service, 0);
    *link = (link_t){0};
    failure_raise(&earlier);
}

weir_status_t link_count_backs(link_t *link, double timeout, uint64_t *backs)
{
    weir_tree_members_t *members;
    TRY(weir_tree_subscribers(link->stream, 0, timeout, &members));
    *backs = weir_tree_set_size(members->backs);
    free(members);
    return WEIR_OK;
}

weir_cursor_t message_cursor(const weir_tree_message_t *message)
{
    weir_cursor_t in = weir_cursor(message->data.data, message->data.size);
    if (weir_cursor_u8(&in) != MONITOR_VERSION)
        in = (weir_cursor_t){.failed = true};
    return in;
}

weir_status_t take_turn(const weir_monitor_options_t *options, const weir_metrics_t *metrics)
{
    return options->turn ? options->turn(metrics, options->context) : WEIR_OK;
}
