#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/client.h"
#include "cli/support.h"

enum { HELPING = 1 << 20 };

static weir_status_t fail_to_read(const char *name)
{
    return weir_fail(WEIR_IO, "cannot read %s: %s", name, strerror(errno));
}

static weir_status_t await(weir_request_t *request)
{
    weir_status_t status = weir_request_wait(request, WEIR_FOREVER);
    weir_request_free(request);
    return status;
}

static unsigned put_flags(const client_t *client)
{
    return flag_value(client->arguments, "if-absent") ? WEIR_IF_ABSENT : 0;
}

/* Reads straight into the member's memory, if that is on this node. */
static weir_status_t put_sized(client_t *client, FILE *in, const char *name, size_t size)
{
    weir_value_t *value;
    void *data;
    TRY(weir_value_reserve(client->pool, client->key, size, &value, &data));
    bool whole = fread(data, 1, size, in) == size && getc(in) == EOF;
    weir_request_t *request = NULL;
    weir_status_t status;
    if (ferror(in))
        status = fail_to_read(name);
    else if (!whole)
        status = weir_fail(WEIR_IO, "%s changed its size while it was read", name);
    else
        status = weir_put_value_start(client->pool, client->key, value, put_flags(client), NULL,
                                      &request);
    weir_value_release(value);
    return status == WEIR_OK ? await(request) : status;
}

static weir_status_t read_to_end(FILE *in, const char *name, weir_buffer_t *content)
{
    while (!feof(in)) {
        void *room = weir_buffer_extend(content, HELPING);
        TRY(weir_buffer_status(content));
        content->size -= HELPING - fread(room, 1, HELPING, in);
        if (ferror(in))
            return fail_to_read(name);
    }
    return WEIR_OK;
}

static weir_status_t put_unsized(client_t *client, FILE *in, const char *name)
{
    weir_buffer_t content = {0};
    weir_request_t *request;
    weir_status_t status = read_to_end(in, name, &content);
    if (status == WEIR_OK)
        status = weir_put_start(client->pool, client->key, content.data, content.size,
                                put_flags(client), NULL, &request);
    if (status == WEIR_OK)
        status = await(request);
    weir_buffer_free(&content);
    return status;
}

static weir_status_t put_from(client_t *client, FILE *in, const char *name)
{
    struct stat file;
    if (fstat(fileno(in), &file) != 0)
        return fail_to_read(name);
    off_t left = S_ISREG(file.st_mode) ? file.st_size - ftello(in) : 0;
    return left > HELPING ? put_sized(client, in, name, (size_t)left)
                          : put_unsized(client, in, name);
}

static weir_status_t put(client_t *client)
{
    const words_t *operands = &client->arguments->operands;
    if (operands->count < 3 || strcmp(operands->items[2], "-") == 0)
        return put_from(client, stdin, "the standard input");
    FILE *in = fopen(operands->items[2], "rbe");
    if (!in)
        return fail_to_read(operands->items[2]);
    weir_status_t status = put_from(client, in, operands->items[2]);
    fclose(in);
    return status;
}

static int run(const arguments_t *arguments)
{
    return client_run(arguments, put);
}

const command_t put_command = {
    .name = "put",
    .operands = "/POOL KEY [FILE]",
    .least = 2,
    .most = 3,
    .summary = "Store a file, or the standard input, under a key",
    .details = "It returns once every replica has the value. A full pool is left as it was.",
    .flags = {{"if-absent", NULL, "fail if the key has a value", false}, KEY_FLAGS},
    .run = run,
};
