/* sshd gives its command to the user's login shell, which may quote as csh or fish does. So that
 * command holds none of the caller's text: it only has sh read a script from the start of stdin. */
#include <signal.h>
#include <stdio.h>

#include "launch/launcher.h"
#include "launch/script.h"

#define CARRIED "HUP INT QUIT TERM USR1 USR2"

const char *lifeline_signal_name(int signal)
{
    static const char *const names[] = {[SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT",
                                        [SIGTERM] = "TERM", [SIGUSR1] = "USR1", [SIGUSR2] = "USR2"};
    return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

static void add_program(weir_buffer_t *script, const weir_launch_options_t *options)
{
    (options->ranks > 1 ? mpi_add_to_script : script_add_program)(script, options);
}

/* mkdir fails on a folder that is there, which may be another user's. printf is built into the
 * shell, so the texts are no process's arguments. */
static void add_private_folder(invocation_t *invocation, const weir_launch_options_t *options)
{
    weir_buffer_t *script = &invocation->preamble;
    const char *folder = options->private_folder;
    script_add_word(script, "mkdir -m 700 ", folder);
    script_add(script, " || exit; (umask 077");
    for (const char *const *file = options->private_files; file && *file; file++) {
        int length = (int)strcspn(*file, "=");
        script_add_word(script, " && printf %s ", *file + length + 1);
        script_add_word(script, " >",
                        invocation_text(invocation, "%s/%.*s", folder, length, *file));
    }
    script_add_word(script, ") || { rm -rf ", folder);
    script_add(script, "; exit 1; }; ");
}

#define RELAY "while read -r name; do kill -s \"$name\" 0; done; "
/* mpirun needs time to end its ranks, and gives that up if it is told twice. */
#define RELAY_WITH_NOTICE                                                                          \
    "told=; while read -r name; do case $name in USR*) kill -s \"$name\" 0;; "                     \
    "*) [ \"$told\" ] || kill -s TERM 0; told=1;; esac; done; [ \"$told\" ] || kill -s TERM 0; "   \
    "for second in 1 2 3 4 5; do kill -s 0 $$ && sleep 1; done; "

/* Without a terminal, sshd signals nothing when its client goes; it only closes stdin. A watcher
 * therefore holds stdin, passes the input on, and then acts for the caller on the process group,
 * which sshd made for this session. What the program leaves unread is dropped, lest it be taken for
 * a signal's name. The shell's own remarks, such as "Terminated", are dropped too. */
static void add_watched_program(weir_buffer_t *script, const weir_launch_options_t *options)
{
    char feed[80] = "";
    if (options->input.size > 0)
        snprintf(feed, sizeof feed, "head -c %zu | { cat || cat >/dev/null; }; ",
                 options->input.size);
    script_add(script, "trap : " CARRIED "; exec 3<&0 4>&2 2>/dev/null; "
                       "( { trap '' " CARRIED "; ");
    script_add(script, feed);
    script_add(script, "exec >&-; ");
    script_add(script, options->ranks > 1 ? RELAY_WITH_NOTICE : RELAY);
    if (options->private_folder) {
        script_add_word(script, "rm -rf ", options->private_folder);
        script_add(script, "; ");
    }
    script_add(script, "kill -s KILL 0; } <&3 4>&- & ) | { exec 2>&4 3<&- 4>&-; ");
    add_program(script, options);
    script_add(script, "; }");
}

static void prepare(const weir_launch_options_t *options, invocation_t *invocation)
{
    weir_buffer_t *script = &invocation->preamble;
    invocation->lifeline = !options->detach;
    script_add(script, "{ "); /* so that a script that is cut short does nothing */
    if (options->private_folder)
        add_private_folder(invocation, options);
    (invocation->lifeline ? add_watched_program : add_program)(script, options);
    script_add(script, "; }");

    if (options->far_port)
        invocation_add(invocation, WORDS("-o", "ExitOnForwardFailure=yes", "-R",
                                         invocation_text(invocation, "127.0.0.1:%d:127.0.0.1:%d",
                                                         options->far_port, options->near_port)));
    /* ssh keeps an option's first value, so those of the caller's own command stand. */
    invocation_add(invocation, WORDS("-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=60", "-o",
                                     "ServerAliveInterval=15", "--", options->host));
    invocation_print(invocation, "exec /bin/sh -c 'eval \"$(dd bs=1 count=%zu 2>/dev/null)\"'",
                     script->size);
}

const launcher_t ssh_launcher = {.name = "ssh",
                                 .program = "ssh",
                                 .variable = "WEIR_SSH",
                                 .needs_host = true,
                                 .prepare = prepare};
