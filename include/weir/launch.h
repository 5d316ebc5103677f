/* Starts programs: on this host, or by mpirun, ssh, srun or sbatch. Link with -lweir-launch. */
#ifndef WEIR_LAUNCH_H
#define WEIR_LAUNCH_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a process. */
typedef struct weir_process weir_process_t;

/* Where a program's output goes. */
typedef enum weir_outlet {
    WEIR_OUTLET_SHARE = 0, /* the caller's own */
    WEIR_OUTLET_DISCARD = 1,
    WEIR_OUTLET_KEEP = 2 /* to weir_process_output() or weir_process_errors() */
} weir_outlet_t;

typedef struct weir_launch_options {
    size_t size; /* sizeof(weir_launch_options_t) */

    const char *const *command; /* ends with NULL. No shell reads it, and it is found on $PATH */
    const char *launcher; /* "local", which NULL stands for, "mpi", "ssh", "srun" or "sbatch" */
    const char *host;     /* ssh needs one, and local ignores it */
    /* What to run in place of the word mpirun, ssh, srun or sbatch, such as that with options; or
     * what to put before a local command. May be NULL. */
    const char *const *launcher_command;
    const char *const *environment; /* NAME=VALUE to add, ending with NULL; or NULL */
    const char *folder;             /* to start in, or NULL */

    weir_bytes_t input; /* is copied; the program reads it from stdin, and then the end */
    weir_outlet_t output, errors;
    size_t keep; /* the most bytes kept of each; 0: 16 MiB. The rest is read and dropped */

    bool detach; /* it has a session of its own, and outlives the handle and the caller */

    int ranks;       /* copies of the program; 0 is 1. A local program has one */
    int cores;       /* that Slurm gives each rank; 0 is 1 */
    const char *log; /* a file to append stdout and stderr to, in place of the outlets; or NULL */
    /* A word that names the Slurm job or step, and no other of this user's; or NULL. It has up to
     * 128 bytes, and no blank, comma or slash. */
    const char *tag;
    /* For sbatch: programs that run at once in the same job, which ends as soon as one fails. Of
     * each, only command, environment, folder, ranks, cores and log count. Ends with NULL; or NULL.
     */
    const struct weir_launch_options *const *companions;

    /* For ssh. While it runs, `far_port` of the host's loopback leads to `near_port` of this one's;
     * 0 and 0: none does. If sshd refuses the port, the exit code is 255 and nothing has run. */
    uint16_t far_port, near_port;
    /* For ssh, unless detached: a new folder on the host, which only the user may enter and which
     * is removed when the program ends; or NULL. The path is absolute. */
    const char *private_folder;
    /* NAME=TEXT of the files to put in it, ending with NULL; or NULL. No command line shows them.
     */
    const char *const *private_files;
} weir_launch_options_t;

#define WEIR_LAUNCH(...) WEIR_SIZED(weir_launch_options_t, __VA_ARGS__)

typedef struct weir_exit {
    int code;   /* if `signal` is 0 */
    int signal; /* that ended it */
} weir_exit_t;

/* WEIR_OK if this is a launcher's name. */
WEIR_API weir_status_t weir_launcher_check(const char *name);

/* Starts the program in a process group of its own, and does not wait for it. Fails with
 * WEIR_NOT_FOUND if the local program, or the launcher's own, is missing. */
WEIR_API weir_status_t weir_launch(weir_process_t **process, const weir_launch_options_t *options);

/* Ends the Slurm job or step that a launch with this launcher and tag left when its caller was
 * killed, and waits for that. WEIR_OK also if there is none, as with the other launchers. Fails
 * with WEIR_TIMEOUT if Slurm has not ended it, or not answered, after two minutes. */
WEIR_API weir_status_t weir_launch_cancel(const weir_launch_options_t *options);

/* Polls readable when weir_process_wait() has something to do, until that has given WEIR_OK. */
WEIR_API int weir_process_descriptor(const weir_process_t *process);

/* Feeds the input and gathers the output until the program has ended. Fails with WEIR_TIMEOUT, and
 * may be repeated. `exit` may be NULL. */
WEIR_API weir_status_t weir_process_wait(weir_process_t *process, double timeout,
                                         weir_exit_t *exit);

/* What has been kept so far, valid until the next call on the process. A zero byte follows it. */
WEIR_API weir_bytes_t weir_process_output(const weir_process_t *process);
WEIR_API weir_bytes_t weir_process_errors(const weir_process_t *process);
/* Whether more came than `keep`. */
WEIR_API bool weir_process_overflowed(const weir_process_t *process);

/* Signals the process group. docs/launch.md says what each launcher makes of a signal. */
WEIR_API void weir_process_signal(weir_process_t *process, int signal);

/* Kills the process group and waits a few seconds at most for the program's end, unless it is
 * detached; and frees the handle. Output that was being kept then has no reader. NULL is ignored.
 */
WEIR_API void weir_process_free(weir_process_t *process);

/* ---- Lists of hosts ---- */

enum { WEIR_HOSTS_MAX = 1 << 20, WEIR_HOST_NAME_MAX = 255 };

/* WEIR_OK if the launchers can be given this as a host. */
WEIR_API weir_status_t weir_host_check(const char *name);

/* Appends each name in a list such as "login, node[01-16,20], localhost*4" to `names`, with its
 * zero byte, and sets *count. Fails with WEIR_INVALID, having appended nothing. */
WEIR_API weir_status_t weir_hosts_expand(const char *list, weir_buffer_t *names, size_t *count);

/* The reverse: appends the shortest such list that it finds, sorted, with a zero byte. A name
 * that is repeated appears once. Plain numbers fold too, as "[0-3,7]". */
WEIR_API weir_status_t weir_hosts_fold(const char *const *names, size_t count, weir_buffer_t *list);

#ifdef __cplusplus
}
#endif

#endif
