#include <stdio.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

static void show_lines(const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *stop = memchr(text, '\n', (size_t)(end - text));
        put_characters(stdout, text, (size_t)((stop ? stop : end) - text));
        putchar('\n');
        text = stop ? stop + 1 : end;
    }
}

static weir_status_t get(client_t *client)
{
    weir_value_t *value;
    TRY(weir_get_value(client->pool, client->key, client->wait, &value));
    if (isatty(STDOUT_FILENO))
        show_lines(weir_value_data(value), weir_value_size(value));
    else
        fwrite(weir_value_data(value), 1, weir_value_size(value), stdout);
    weir_status_t status = flush_output();
    weir_value_release(value);
    return status;
}

static int run(const arguments_t *arguments)
{
    return client_run(arguments, get);
}

const command_t get_command = {
    .name = "get",
    .operands = "/POOL KEY",
    .least = 2,
    .most = 2,
    .summary = "Write a key's value to the standard output",
    .details = "A file or a pipe gets the exact bytes. A terminal shows control bytes as \\xNN.",
    .flags = {{"wait", "TIME", "how long to wait for the pool and the key to appear, or never (0)",
               false},
              KEY_FLAGS},
    .run = run,
};
