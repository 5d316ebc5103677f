/* The pools of a run. Their servers are the shepherd's, so that they too outlive a runner. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include <weir/store.h>

#include "flow/run/run.h"

/* A service's id has a pool's hash, and then a seat or this. */
enum { WAITER = 0xffff };
#define POOL_PATIENCE 60.0 /* seconds */

static uint64_t service_id(const pool_plan_t *pool, int seat)
{
    return SERVICE_BIT | XXH3_64bits(pool->path, strlen(pool->path)) << 16 | (uint64_t)seat;
}

static path_t pool_log(const run_t *run, const pool_plan_t *pool)
{
    if (strcmp(pool->path, TUPLE_POOL) == 0)
        return path_of("%s/logs/" TUPLE_SERVER ".log", run->folder.s);
    path_t name = path_of("%.200s", pool->path);
    for (char *slash = name.s; (slash = strchr(slash, '/'));)
        *slash = '-';
    return path_of("%s/logs/pool%s.log", run->folder.s, name.s);
}

/* A new shepherd's pools start afresh, and need not wait for the leases of the old ones. Those of a
 * run within a task are not the outer run's. */
void pools_locate(run_t *run)
{
    const char *own = getenv("WEIR_DIRECTORY"), *outer = getenv("WEIR_RUN");
    if (run->flow->pools.count == 0)
        return;
    if (own && *own && !(outer && *outer && strncmp(own, outer, strlen(outer)) == 0)) {
        char *absolute = strstr(own, "://") ? NULL : io_absolute_path(own);
        run->directory = path_of("%s", absolute ? absolute : own);
        free(absolute);
    } else {
        run->directory = path_of("%s/directory-%u", run->folder.s, run->tether.generation);
    }
}

bool pool_has_survived(const run_t *run, const pool_plan_t *pool)
{
    int absent = 0;
    for (int seat = 0; seat < pool->servers; seat++)
        absent += !tether_was_running(&run->tether, service_id(pool, seat));
    return pool->persist || absent < MIN(pool->replicas, pool->servers);
}

static void start_service(run_t *run, const pool_plan_t *pool, int seat, const char **command)
{
    path_t log = pool_log(run, pool), mark = path_of("WEIR_RUN=%s", run->folder.s);
    path_t directory = path_of("WEIR_DIRECTORY=%s", run->directory.s);
    const char *environment[] = {mark.s, "WEIR_ATTEMPT=0", directory.s, NULL};
    command[0] = run->options.program ? run->options.program : "weir";
    const char *host = seat == WAITER || pool->hosts.count == 0
                           ? NULL
                           : pool->hosts.items[(size_t)seat % pool->hosts.count];
    /* It is stopped only with all the others, so there is nobody to hand its rows to. */
    order_t order = {service_id(pool, seat),
                     seat == WAITER ? POOL_PATIENCE : WEIR_FOREVER,
                     0.2,
                     *WEIR_LAUNCH(.command = command, .launcher = host ? "ssh" : NULL, .host = host,
                                  .environment = environment, .folder = run->flow->public.folder,
                                  .log = log.s),
                     false,
                     NULL};
    if (!tether_was_running(&run->tether, order.id))
        check(run, tether_start(&run->tether, &order));
}

static void start_server(run_t *run, const pool_plan_t *pool, int seat)
{
    path_t number = path_of("%d", seat), replicas = path_of("%d", pool->replicas);
    const char *command[16] = {"",       "serve",  "--pool",     pool->path,
                               "--seat", number.s, "--replicas", replicas.s};
    const char *optional[][2] = {{"--memory", pool->memory},
                                 {"--persist", pool->persist},
                                 {"--listen", run->flow->public.listen}};
    size_t count = 8;
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (optional[i][1]) {
            command[count++] = optional[i][0];
            command[count++] = optional[i][1];
        }
    }
    start_service(run, pool, seat, command);
}

void pools_start(run_t *run)
{
    for (size_t i = 0; i < run->flow->pools.count; i++) {
        const pool_plan_t *pool = &run->flow->pools.items[i];
        path_t members = path_of("%d", pool->servers);
        for (int seat = 0; seat < pool->servers; seat++)
            start_server(run, pool, seat);
        start_service(
            run, pool, WAITER,
            (const char *[]){"", "pool", "wait", pool->path, "--members", members.s, NULL});
        run->pools_awaited++;
    }
}

void tuples_note_failure(run_t *run, const char *module)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.directory = run->directory.s;
    options.timeout = 5;
    weir_pool_t *pool;
    if (run->flow->public.tuple_servers == 0 ||
        weir_pool_open(&pool, TUPLE_POOL, &options) != WEIR_OK)
        return;
    weir_key_t key = weir_key("iel:failed", NULL);
    (void)(module ? weir_put(pool, key, module, strlen(module)) : weir_drop(pool, key));
    weir_pool_close(pool);
}

void service_ended(run_t *run, ending_t ending)
{
    for (size_t i = 0; i < run->flow->pools.count && !run->stopping; i++) {
        const pool_plan_t *pool = &run->flow->pools.items[i];
        bool is_waiter = ending.id == service_id(pool, WAITER);
        if ((ending.id | WAITER) != service_id(pool, WAITER))
            continue;
        if (is_waiter && ending.outcome == OUTCOME_DONE) {
            if (--run->pools_awaited == 0 && run->tether.running.count > 0)
                tuples_note_failure(run, NULL);
        } else if (!is_waiter && pool->replicas > 1 && run->pools_awaited == 0) {
            tell(run, true, "the pool %s has lost a server; see %s", pool->path,
                 pool_log(run, pool).s);
        } else {
            check(run, fail(WEIR_PEER_LOST, "the pool %s %s; see %s", pool->path,
                            run->pools_awaited ? "did not start" : "has lost a server",
                            pool_log(run, pool).s));
        }
    }
}
