/* Valkey through hiredis. The way is "unix", "tcp", or "lean", which is on a Unix socket and
 * does not trade memory for speed. */
#include <hiredis.h>
#include <stdio.h>
#include <unistd.h>

#include "contender.h"

static const char socket_path[] = "valkey.sock";
static redisContext *context;

static void prepare(void)
{
    unlink(socket_path);
}

static void serve(void)
{
    char port[8];
    snprintf(port, sizeof port, "%d", way_is("tcp") ? PORT : 0);
    bool lean = way_is("lean");
    if (!lean) /* so that it takes huge pages, and keeps them */
        setenv("JE_MALLOC_CONF", "thp:always,dirty_decay_ms:-1,oversize_threshold:0", true);
    execlp("valkey-server", "valkey-server", "--bind", "127.0.0.1", "--port", port, "--unixsocket",
           socket_path, "--save", "", "--appendonly", "no", "--latency-tracking", "no",
           "--disable-thp", lean ? "yes" : "no", "--logfile", "valkey.log", NULL);
    err(1, "valkey-server");
}

static void open_connection(void)
{
    for (;; await_server()) {
        context = way_is("tcp") ? redisConnect("127.0.0.1", PORT) : redisConnectUnix(socket_path);
        if (context && !context->err)
            break;
        redisFree(context);
    }
    context->reader->maxbuf = 0; /* or it frees its buffer after every long reply */
}

static void append(const char *command, int words, const item_t *item)
{
    const char *texts[] = {command, item->key, item->data};
    size_t sizes[] = {strlen(command), KEY_BYTES, job.bytes};
    if (redisAppendCommandArgv(context, words, texts, sizes) != REDIS_OK)
        errx(1, "%s", context->errstr);
}

static redisReply *next_reply(int type)
{
    redisReply *reply;
    if (redisGetReply(context, (void **)&reply) != REDIS_OK)
        errx(1, "%s", context->errstr);
    expect((uint64_t)reply->type, (uint64_t)type);
    return reply;
}

static void put(const item_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        append("SET", 3, &items[i]);
    for (size_t i = 0; i < count; i++)
        freeReplyObject(next_reply(REDIS_REPLY_STATUS));
}

/* A long value is verified in hiredis's own buffer, which spares Valkey a copy. */
static void keep(redisReply *reply, item_t *item)
{
    static redisReply *kept;
    freeReplyObject(kept);
    kept = reply;
    item->data = reply->str;
}

static void get(item_t *items, size_t count)
{
    const size_t long_value = 64 << 10;
    for (size_t i = 0; i < count; i++)
        append("GET", 2, &items[i]);
    for (size_t i = 0; i < count; i++) {
        redisReply *reply = next_reply(REDIS_REPLY_STRING);
        expect(reply->len, job.bytes);
        if (job.bytes >= long_value) {
            keep(reply, &items[i]);
        } else {
            memcpy(items[i].data, reply->str, job.bytes);
            freeReplyObject(reply);
        }
    }
}

const contender_t contender = {prepare, serve, open_connection, put, get, NULL, NULL};
