/* One process waits for a value that another has yet to put. */
#include "example.h"

static void greet(weir_pool_t *pool, int rank)
{
    (void)rank;
    check(weir_put(pool, weir_key("greeting", NULL), "hello", sizeof "hello"));
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    start_ranks(1, greet);
    weir_pool_t *pool = open_pool();
    char text[16];
    check(weir_get_wait(pool, weir_key("greeting", NULL), WAIT, text, sizeof text, NULL));
    check(weir_drop(pool, weir_key("greeting", NULL)));
    weir_pool_close(pool);
    puts(text);
    return join_ranks() || strcmp(text, "hello") != 0;
}
