#include "support/servers.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void become_server(void *words)
{
    execv(BUILD_DIR "/bin/weir", words);
    _exit(127);
}

static child_t launch(char *flags)
{
    char *words[64] = {"weir", "serve", "--pool", TEST_POOL};
    size_t count = 4;
    for (char *rest, *word = strtok_r(flags, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    return spawn(become_server, (void *)words);
}

weir_pool_t *test_pool(const weir_pool_options_t *given)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    if (given)
        options = *given;
    options.wait = 30;
    weir_pool_t *pool;
    REQUIRE_OK(weir_pool_open(&pool, TEST_POOL, &options));
    return pool;
}

/* With a `pid` of 0, all of them. */
static size_t count_members(weir_pool_t *pool, pid_t pid, bool *moving)
{
    char name[32];
    snprintf(name, sizeof name, "[%d]", (int)pid);
    weir_pool_status_t *status;
    REQUIRE_OK(weir_pool_status(pool, 0, &status));
    size_t count = 0;
    for (size_t i = 0; i < status->member_count; i++)
        count += !pid || strstr(status->members[i].name, name);
    *moving = status->moving;
    free(status);
    return count;
}

child_t server_start(const char *flags, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, flags);
    vsnprintf(line, sizeof line, flags, arguments);
    va_end(arguments);
    child_t server = launch(line);
    weir_pool_t *pool = test_pool(NULL);
    bool moving;
    AWAIT(count_members(pool, server.pid, &moving) == 1);
    weir_pool_close(pool);
    return server;
}

void servers_start(child_t *servers, int count, const char *flags)
{
    for (int i = 0; i < count; i++)
        servers[i] = server_start("%s", flags);
    weir_pool_t *pool = test_pool(NULL);
    REQUIRE_OK(weir_pool_wait(pool, (size_t)count, 30));
    weir_pool_close(pool);
}

void server_terminate(child_t *server)
{
    signal_child(server, SIGTERM);
    join_child(server);
}

void await_members(weir_pool_t *pool, size_t count)
{
    bool moving;
    AWAIT(count_members(pool, 0, &moving) == count && !moving);
}
