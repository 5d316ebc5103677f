/* Answers the requests of a session's handles. */
#include <unistd.h>

#include "overlay/daemon/daemon.h"

void agent_reply(weir_daemon_t *daemon, const weir_tree_message_t *question,
                 const weir_bytes_t *data)
{
    harbor_lock(daemon->harbor);
    if (back_reply(daemon->agent.own, question, data) == WEIR_NO_MEMORY)
        daemon->agent.machine.starved = true;
    harbor_unlock(daemon->harbor);
    weir_tree_release(question);
}

static const char *awaited_host(const weir_daemon_t *daemon)
{
    for (size_t i = 0; i < daemon->child_count; i++)
        if (daemon->children[i].watched.process && !daemon->children[i].has_greeted)
            return daemon->children[i].host;
    return "";
}

static void describe(weir_daemon_t *daemon, weir_buffer_t *out)
{
    const charter_t *charter = &daemon->charter;
    const place_t *place = own_place(daemon);
    self_report_t report = {.info = {.domain = charter->domain.name,
                                     .host = place->host,
                                     .pid = getpid(),
                                     .is_leaf = place->descendants == 0,
                                     .leaf_count = charter->leaf_count,
                                     .trouble = daemon->trouble ? daemon->trouble : "",
                                     .awaited = awaited_host(daemon)},
                            .order = place->order,
                            .planned = charter->daemon_count};
    harbor_lock(daemon->harbor);
    const node_t *node = &daemon->node;
    report.info.has_parent = node_parent(node, &report.parent_domain, &report.parent_order);
    report.info.epoch = node->is_manager ? node->epoch : 0;
    report.info.attachments = node_count_members(node, daemon->agent.own->key);
    harbor_unlock(daemon->harbor);
    self_report_encode(&report, out);
}

static void answer(weir_daemon_t *daemon, const weir_tree_message_t *question)
{
    weir_buffer_t reply = {0};
    if (question->tag == REQUEST_SURVEY) {
        describe(daemon, &reply);
    } else if (question->tag == REQUEST_STORE) {
        weir_buffer_text(&reply, daemon->directory.s);
        weir_buffer_text(&reply, daemon->pool);
    } else if (question->tag == REQUEST_STOP && daemon->charter.session.group) {
        weir_buffer_text(&reply, "a session that a group shares ends only when its owner sends its "
                                 "daemons SIGTERM, or one of them SIGUSR1");
    } else if (question->tag == REQUEST_STOP) {
        weir_daemon_end_session(daemon);
    }
    weir_bytes_t bytes = buffer_contents(&reply);
    agent_reply(daemon, question, bytes.size > 0 && !reply.failed ? &bytes : NULL);
    weir_buffer_free(&reply);
}

void weir_daemon_end_session(weir_daemon_t *daemon)
{
    harbor_lock(daemon->harbor);
    node_bring_down(&daemon->node);
    harbor_unlock(daemon->harbor);
}

static void review_askers(weir_daemon_t *daemon)
{
    const subscription_t *requests = daemon->agent.own;
    ids_t askers = {0};
    harbor_lock(daemon->harbor);
    bool has_changed = daemon->agent_generation != requests->generation;
    daemon->agent_generation = requests->generation;
    if (has_changed)
        ids_assign(&askers, ids_view(&requests->view.fronts));
    harbor_unlock(daemon->harbor);
    if (has_changed && !askers.failed)
        programs_review(daemon, ids_view(&askers));
    ids_free(&askers);
}

void agent_serve(weir_daemon_t *daemon)
{
    for (;;) {
        const weir_tree_message_t *request = NULL;
        harbor_lock(daemon->harbor);
        if (daemon->end == WEIR_OK)
            subscription_receive(daemon->agent.own, &request);
        harbor_unlock(daemon->harbor);
        if (!request)
            break;
        if (request->kind != WEIR_TREE_QUESTION)
            program_cancel(daemon, request);
        else if (request->tag == REQUEST_RUN)
            program_run(daemon, request);
        else if (request->tag == REQUEST_OUTCOME)
            program_ask_outcome(daemon, request);
        else
            answer(daemon, request);
    }
    review_askers(daemon);
}
