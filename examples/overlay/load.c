/* A tool that asks every leaf for its load, three times.
 *
 *     weir tree up demo --local 8
 *     weir tree exec --session demo --detach -- ./load back
 *     ./load front demo 8
 *     weir tree down demo
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/overlay.h>

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

static void be_back_end(void)
{
    weir_tree_service_t *service;
    weir_tree_stream_t *stream;
    check(weir_tree_attach(&service, NULL, "load", WEIR_TREE_BACK, NULL));
    check(weir_tree_subscribe(&stream, service, "now", NULL));
    const weir_tree_message_t *question;
    weir_status_t status;
    while ((status = weir_tree_receive(stream, WEIR_FOREVER, &question)) == WEIR_OK) {
        double load[3];
        check(getloadavg(load, 3) == 3 ? weir_tree_reply(stream, question, load, sizeof load)
                                       : weir_tree_decline(stream, question));
        weir_tree_release(question);
    }
    check(status == WEIR_END ? WEIR_OK : status);
    weir_tree_detach(service, 0);
}

static void be_front_end(const char *session, uint64_t leaves)
{
    weir_tree_service_t *service;
    weir_tree_stream_t *stream;
    check(weir_tree_attach(&service, session, "load", WEIR_TREE_FRONT, NULL));
    check(weir_tree_subscribe(
        &stream, service, "now",
        WEIR_TREE_GRAPHS(.up = "digraph { SRC -> DATA_MEAN -> SNK }", .backs = leaves)));
    for (int i = 0; i < 3; i++) {
        const weir_tree_message_t *answer;
        check(weir_tree_ask(stream, NULL, 0, NULL, 0, 60, NULL));
        check(weir_tree_receive(stream, 60, &answer));
        if (answer->weight > 0)
            printf("mean load %.2f on %" PRIu64 " leaves, with %" PRIu64 " missing\n",
                   *(const double *)answer->data.data, answer->weight,
                   weir_tree_set_size(answer->missing));
        weir_tree_release(answer);
    }
    check(weir_tree_detach(service, 60));
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "back") == 0)
        be_back_end();
    else if (argc == 4 && strcmp(argv[1], "front") == 0)
        be_front_end(argv[2], strtoull(argv[3], NULL, 10));
    else
        errx(2, "usage: load back, or load front SESSION LEAVES");
    return 0;
}
