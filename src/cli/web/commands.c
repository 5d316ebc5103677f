/* `weir web` and `weir plot`. Each becomes a program of src/web, as its handover.h describes. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/compose.h"
#include "cli/message.h"
#include "cli/support.h"

static int hand_over(const arguments_t *arguments)
{
    const command_t *command = arguments->command;
    char *program = text_of("%s%s", beside_library("weir/command/weir-").s, command->name);
    char self[PATH_MAX] = "";
    char *words[MAX_FLAGS + 5] = {program};
    size_t count = 1;
    words[count++] = text_of("weir=%s", realpath("/proc/self/exe", self) ? self : "weir");
    for (size_t i = 0; i < arguments->operands.count; i++)
        words[count++] = text_of("%zu=%s", i, arguments->operands.items[i]);
    for (size_t i = 0; i < MAX_FLAGS; i++)
        if (arguments->values[i].count > 0)
            words[count++] = text_of("%s=%s", command->flags[i].name,
                                     flag_value(arguments, command->flags[i].name));
    execv(program, words);
    say("cannot run %s: %s; for `weir %s`, build Weir with libconfig-dev, libsqlite3-dev, "
        "libpng-dev and libmicrohttpd-dev",
        program, strerror(errno), command->name);
    while (count > 0)
        free(words[--count]);
    return EXIT_FAILURE;
}

const command_t plot_command = {
    .name = "plot",
    .operands = "LOC VAR -o FILE.png",
    .least = 2,
    .most = 2,
    .summary = "Draw a variable or an expression as a PNG image",
    .details = "An array of one dimension is a line, of two a field, and of more a slice\n"
               "through the middle. A scalar is drawn over the steps. VAR may be an\n"
               "expression, such as 'sqrt(u^2 + v^2)' or 'T - old.weir:T'.",
    .flags =
        {
            {"output", "PATH", .help = "the image, also as -o; - is standard output"},
            {"step", "N", .help = "the step (the newest); of a series, the last"},
            {"select", "SLICES",
             .help = "for each dimension an index, : or FIRST:END, as in 5,:,0:64"},
            {"series", NULL, .help = "draw the min, max and mean of each step"},
            {"block", "N", .help = "which block of a rank-local array (0)"},
            {"min", "X", .help = "the low end of the scale (the data's)"},
            {"max", "X", .help = "its high end"},
            {"colormap", "NAME", .help = "viridis, inferno, cividis, turbo, blue-red or gray"},
            {"pixels", "WxH", .help = "the image's width and height (800x600)"},
            {"title", "TEXT", .help = "in place of the name and step"},
        },
    .run = hand_over,
};

const command_t web_command = {
    .name = "web",
    .operands = "[DIR]",
    .most = 1,
    .summary = "Serve the dashboard for a folder's runs and data",
    .details = "It listens on loopback until Ctrl-C, and prints its address, with the token,\n"
               "on standard output. From another machine, forward a port with ssh -L.",
    .flags =
        {
            {"port", "N", .help = "the port (any free one)"},
            {"session", "NAME", .help = "the monitor's session ($WEIR_TREE_SESSION)"},
        },
    .run = hand_over,
};
