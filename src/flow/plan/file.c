/* Reads the settings at the top of the file. */
#include <string.h>

#include <weir/launch.h>
#include <weir/store.h>

#include "flow/plan/settings.h"

static void read_hosts(workflow_t *flow, setting_t *setting, pool_plan_t *pool)
{
    const char *list = text_of(flow, setting);
    size_t count = 0;
    if (!list)
        return;
    if (weir_hosts_expand(list, &flow->work, &count) != WEIR_OK)
        problem(flow, setting, "%s", weir_last_error());
    else if (count == 0 || count > WEIR_SEATS)
        problem(flow, setting, "a pool has 1 to %d hosts", WEIR_SEATS);
    else if (!flow->public.listen)
        problem(flow, setting,
                "tasks cannot reach servers on other hosts; set listen = \"all\", or an "
                "interface, at the top");
    else
        MAKE_LIST(flow, pool->hosts, count);
    const char *name = work_text(flow);
    for (size_t i = 0; i < pool->hosts.count; i++, name += strlen(name) + 1)
        pool->hosts.items[i] = kept_text(flow, name);
}

static void read_pool(workflow_t *flow, setting_t *setting)
{
    if (!check_group(flow, setting, "path hosts servers replicas memory persist"))
        return;
    const char *path = text_of(flow, member(setting, "path"));
    if (!path || path[0] != '/' || !path[1] || flow->pools.count == POOLS_MAX) {
        problem(flow, setting, "each of up to %d pools needs a 'path' such as \"/fields\"",
                POOLS_MAX);
        return;
    }
    pool_plan_t *pool = need_pool(flow, path);
    read_hosts(flow, member(setting, "hosts"), pool);
    uint64_t least = MAX(pool->hosts.count, 1);
    pool->servers = (int)count_of(flow, member(setting, "servers"), least, WEIR_SEATS, least);
    pool->replicas = (int)count_of(flow, member(setting, "replicas"), 1, WEIR_SEATS, 1);
    pool->persist = text_of(flow, member(setting, "persist"));
    uint64_t bytes;
    if (option_of(flow, member(setting, "memory"), WEIR_OPTION_SIZE, NULL, &bytes))
        pool->memory = text_of(flow, member(setting, "memory"));
}

static void read_hook(workflow_t *flow, setting_t *setting, hook_t *hook)
{
    if (!check_group(flow, setting, "on command"))
        return;
    setting_t *events = member(setting, "on"), *command = member(setting, "command");
    hook->command = command_of(flow, command);
    hook->line = line_of(command);
    if (!command || item_count(events) == 0)
        problem(flow, setting, "a hook needs 'on' and 'command'");
    for (size_t i = 0; i < item_count(events); i++) {
        int event;
        if (option_of(flow, item(events, i), WEIR_OPTION_CHOICE, HOOK_EVENTS, &event))
            hook->events |= 1U << event;
    }
}

/* A file that lists tuple servers but gives no tuple_space_size has as many as it lists. */
static void count_tuple_servers(workflow_t *flow, setting_t *setting)
{
    uint64_t listed = 0;
    for (size_t i = 0; i < flow->modules.count; i++)
        if (flow->modules.items[i].public.tuple_server)
            listed += (uint64_t)flow->modules.items[i].public.size;
    int servers = (int)count_of(flow, setting, 0, WEIR_SEATS, MIN(listed, WEIR_SEATS));
    flow->public.tuple_servers = servers;
    if (servers > 0)
        need_pool(flow, TUPLE_POOL)->servers = servers;
    if (flow->pools.count > POOLS_MAX)
        problem(flow, setting, "a workflow has at most %d pools, with that of its tuples",
                POOLS_MAX);
}

void read_file(workflow_t *flow, setting_t *root)
{
    check_group(flow, root,
                "modules workflow num_shared_bc tuple_space_size driver cores jobs listen defaults "
                "pools hooks");
    note_beyond_driver(flow, root, "cores jobs defaults pools hooks");
    flow->public.shared_bc_size = count_of(flow, member(root, "num_shared_bc"), 0, 1ULL << 43, 0);
    flow->driver = text_of(flow, member(root, "driver"));
    flow->public.listen = text_of(flow, member(root, "listen"));
    uint64_t cores = count_of(flow, member(root, "cores"), 1, INT32_MAX, 0);
    if (flow->budget[RESOURCE_CORES] == 0)
        flow->budget[RESOURCE_CORES] = cores;
    flow->budget[RESOURCE_JOBS] = count_of(flow, member(root, "jobs"), 1, INT32_MAX, 0);

    flow->defaults = (manner_t){.cores = 1, .time_limit = WEIR_FOREVER};
    setting_t *defaults = member(root, "defaults");
    if (defaults && check_group(flow, defaults, MANNER_KEYS))
        read_manner(flow, defaults, &flow->defaults);
    setting_t *pools = member(root, "pools"), *hooks = member(root, "hooks");
    for (size_t i = 0; i < item_count(pools); i++)
        read_pool(flow, item(pools, i));
    MAKE_LIST(flow, flow->hooks, item_count(hooks));
    for (size_t i = 0; i < flow->hooks.count; i++)
        read_hook(flow, item(hooks, i), &flow->hooks.items[i]);

    setting_t *modules = member(root, "modules");
    if (item_count(modules) == 0) {
        problem(flow, modules, "there are no modules: modules = ( { command = [\"program\"]; } );");
        return;
    }
    read_modules(flow, modules);
    count_tuple_servers(flow, member(root, "tuple_space_size"));
    read_sets(flow, member(root, "workflow"));
    check_conditions(flow);
}
