/* A module whose arguments are its orders. What it finds goes to the file `trace`, a line each:
 * the module's name, its rank, the order, and the result. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <IEL_exec_info.h>

IEL_API IEL_module_fn script;

typedef struct order {
    IEL_exec_info_t *info;
    const char *text;
    char verb[32], word[256];
    long long first, second, third;
} order_t;

static __attribute__((format(printf, 2, 3))) void trace(const order_t *order, const char *format,
                                                        ...)
{
    const IEL_exec_info_t *info = order->info;
    FILE *file = fopen("trace", "a");
    fprintf(file, "%s|%d|%s|", info->modules[info->module_num].mod_name, info->module_rank,
            order->text);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

static bool is(const order_t *order, const char *verb)
{
    return strcmp(order->verb, verb) == 0;
}

/* fill - FIRST LAST VALUE; sum - FIRST LAST; put, get or exchange NAME [TIMES] */
static bool on_boundary(const order_t *order)
{
    IEL_exec_info_t *info = order->info;
    double sum = 0;
    if (is(order, "fill")) {
        for (long long i = order->first; i <= order->second; i++)
            info->shared_bc[i] = (double)(order->third + i % 1000 + info->module_rank);
    } else if (is(order, "sum")) {
        for (long long i = order->first; i <= order->second; i++)
            sum += info->shared_bc[i] * (double)(1 + i % 7);
        trace(order, "%.0f", sum);
    } else if (is(order, "put") || is(order, "get") || is(order, "exchange")) {
        int code = IEL_SUCCESS;
        for (long long i = 0; code == IEL_SUCCESS && (i == 0 || i < order->first); i++)
            code = is(order, "put")   ? IEL_bc_put(info, order->word)
                   : is(order, "get") ? IEL_bc_get(info, order->word, NULL)
                                      : IEL_bc_exchange(info, order->word);
        trace(order, "%d %s", code, code ? IEL_last_error() : "");
    } else {
        return false;
    }
    return true;
}

static unsigned char *make_tuple(long long size, long long seed)
{
    unsigned char *data = malloc((size_t)size + 1);
    for (long long i = 0; i < size; i++)
        data[i] = (unsigned char)(seed + i % 251);
    return data;
}

static void trace_tuple(const order_t *order, int code, unsigned char *data, size_t size)
{
    unsigned char *expected = make_tuple((long long)size, size ? data[0] : 0);
    if (code)
        trace(order, "%d %s", code, IEL_last_error());
    else
        trace(order, "0 %zu %d", size,
              size == 0                           ? 0
              : memcmp(data, expected, size) == 0 ? data[0]
                                                  : -1);
    free(expected);
    free(data);
}

/* tput, itput or critical TAG SERVER SIZE SEED, where the server -1 means stripes */
static bool on_put(const order_t *order)
{
    if (!is(order, "tput") && !is(order, "itput") && !is(order, "critical"))
        return false;
    int tag = (int)strtol(order->word, NULL, 10), server = (int)order->first, code;
    size_t size = (size_t)order->second;
    unsigned char *data = make_tuple(order->second, order->third);
    if (is(order, "itput")) {
        /* The second is never waited for, and the module's end finishes it. */
        IEL_request_t first, second;
        static const unsigned char after = 99;
        code = server < 0 ? IEL_dist_itput(size, order->word, data, &first) ||
                                IEL_dist_itput(1, order->word, &after, &second)
                          : IEL_itput(size, tag, server, data, &first) ||
                                IEL_itput(1, tag, server, &after, &second);
        code = code || IEL_wait(&first) || first;
    } else if (server < 0) {
        code =
            (is(order, "tput") ? IEL_dist_tput : IEL_dist_tput_critical)(size, order->word, data);
    } else {
        code = (is(order, "tput") ? IEL_tput : IEL_tput_critical)(size, tag, server, data);
    }
    trace(order, "%d %s", code, code ? IEL_last_error() : "");
    free(data);
    return true;
}

/* tget TAG SERVER DELETE; itget TAG SERVER, which takes two and asks for the later first; probe */
static bool on_get(const order_t *order)
{
    int tag = (int)strtol(order->word, NULL, 10), server = (int)order->first, done = 0;
    size_t sizes[2] = {0};
    void *data[2] = {0};
    IEL_request_t requests[2];
    if (is(order, "tget")) {
        int code = server < 0 ? IEL_dist_tget(sizes, order->word, order->second, data)
                              : IEL_tget(sizes, tag, server, order->second, data);
        trace_tuple(order, code, data[0], sizes[0]);
    } else if (is(order, "itget")) {
        for (int i = 0; i < 2; i++)
            server < 0 ? IEL_dist_itget(&sizes[i], order->word, 1, &data[i], &requests[i])
                       : IEL_itget(&sizes[i], tag, server, 1, &data[i], &requests[i]);
        int code = IEL_wait(&requests[1]) || IEL_test(&requests[0], &done) || !done;
        for (int i = 0; i < 2; i++)
            trace_tuple(order, code, data[i], sizes[i]);
    } else if (is(order, "probe")) {
        IEL_dist_itget(sizes, order->word, 0, data, requests);
        IEL_test(requests, &done);
        trace(order, "%d", done);
        free(data[0]);
    } else {
        return false;
    }
    return true;
}

static void on_other(const order_t *order)
{
    struct rusage usage;
    int total = 0;
    getrusage(RUSAGE_SELF, &usage);
    if (is(order, "ranks")) {
        MPI_Allreduce(&(int){1}, &total, 1, MPI_INT, MPI_SUM, order->info->module_comm);
        trace(order, "%d", total);
    } else if (is(order, "memory")) {
        trace(order, "%ld", usage.ru_maxrss);
    } else if (is(order, "naps")) {
        trace(order, "%ld", usage.ru_nvcsw);
    } else if (is(order, "checkpoint") || is(order, "restore")) {
        trace(order, "%d",
              (is(order, "restore") ? IEL_tuple_restore : IEL_tuple_checkpoint)(order->word));
    } else if (is(order, "forgive")) {
        IEL_clear_error();
    } else if (is(order, "sleep")) {
        usleep((useconds_t)(1e6 * strtod(order->word, NULL)));
    } else if (is(order, "print")) {
        printf("%s, in attempt %s\n", order->text, getenv("WEIR_ATTEMPT") ?: "none");
    } else if (is(order, "fail")) {
        if (order->info->module_rank == 0)
            IEL_exit(3);
    } else {
        trace(order, "%s", "");
    }
}

int script(IEL_exec_info_t *info)
{
    for (char **text = IEL_ARGV(info); *text; text++) {
        order_t order = {info, *text, "", "", 0, 0, 0};
        int used = 0;
        sscanf(*text, "%31s %255s%n", order.verb, order.word, &used);
        char *rest = *text + used;
        order.first = strtoll(rest, &rest, 10);
        order.second = strtoll(rest, &rest, 10);
        order.third = strtoll(rest, &rest, 10);
        if (!on_boundary(&order) && !on_put(&order) && !on_get(&order))
            on_other(&order);
    }
    return IEL_SUCCESS;
}
