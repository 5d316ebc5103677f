/* What a module of an OpenDIEL workflow is given, and the calls that it makes.
 * docs/from/opendiel.md is the manual.
 *
 * A call gives IEL_SUCCESS or one of the other codes. The first that fails is reported on standard
 * error and fails its module, whatever that returns, unless IEL_clear_error() follows. */
#ifndef IEL_EXEC_INFO_H
#define IEL_EXEC_INFO_H

#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IEL_API __attribute__((visibility("default")))

enum {
    IEL_SUCCESS = 0,
    IEL_ERROR = 1,   /* of the system, or of the tuple servers */
    IEL_INVALID = 2, /* a wrong argument, such as a name that is no partner's */
    IEL_ENDED = 3,   /* the partner has ended, or a module has failed */
    IEL_DEADLOCK = 4 /* every module is waiting */
};

typedef struct IEL_module_info {
    const char *mod_name;
    const char *function;
    int size;
    int mod_argc;
    char **mod_argv; /* its `args`, with no program name before them and NULL after them */
} IEL_module_info_t;

/* Valid until the module returns. Weir may add fields at the end. */
typedef struct IEL_exec_info {
    /* Indexed from 0 to num_shared_bc, and all zeros when the module starts. Only the pages that
     * this rank touches take memory. */
    double *shared_bc;
    size_t num_shared_bc;

    IEL_module_info_t *modules; /* those of the workflow, in its order */
    int num_modules;
    int module_num; /* this one's place among them */

    MPI_Comm module_comm, module_copy_comm; /* both are of this module's ranks alone */
    int module_rank, module_size;
    MPI_Comm IEL_comm; /* of all the driver's ranks */
    int IEL_rank, IEL_size;
} IEL_exec_info_t;

/* A module gives IEL_SUCCESS, or fails. */
typedef int IEL_module_fn(IEL_exec_info_t *exec_info);

#define IEL_ARGC(exec_info) ((exec_info)->modules[(exec_info)->module_num].mod_argc)
#define IEL_ARGV(exec_info) ((exec_info)->modules[(exec_info)->module_num].mod_argv)

/* A line on standard error, if DEBUG is defined. */
#if !defined(DBG) && defined(DEBUG)
#define DBG(...) (fprintf(stderr, __VA_ARGS__), (void)fputc('\n', stderr))
#elif !defined(DBG)
#define DBG(...) ((void)0)
#endif

/* Of the module that this process is running; NULL and MPI_COMM_NULL outside one. */
IEL_API IEL_exec_info_t *IEL_current(void);
IEL_API MPI_Comm IEL_module_comm(void);
IEL_API MPI_Fint IEL_module_comm_f(void); /* the same as a Fortran handle */

/* Ends the module on this rank, as if it had returned `status`. On another thread than the
 * module's, or in a forked child, it is exit(). */
IEL_API void IEL_exit(int status) __attribute__((noreturn));

/* This thread's last failure, in words. */
IEL_API const char *IEL_last_error(void);
/* Says that the module has dealt with the failures so far. */
IEL_API void IEL_clear_error(void);

/* ---- Shared boundaries ----
 *
 * Rank r of a module talks to rank r of the named one, on the thread that runs the module. A put
 * sends what this module writes and that one reads. It copies the values, and waits only when
 * 64 MiB are unread. A get waits for the partner's next put. An exchange is a put and a get.
 *
 * A put to a partner that has ended gives IEL_ENDED, which alone does not fail the module.
 * `request` may be NULL or left out. It becomes MPI_REQUEST_NULL: there is nothing to wait for. */
IEL_API int IEL_bc_put(IEL_exec_info_t *exec_info, const char *module, MPI_Request *request);
IEL_API int IEL_bc_get(IEL_exec_info_t *exec_info, const char *module, MPI_Request *request);
IEL_API int IEL_bc_exchange(IEL_exec_info_t *exec_info, const char *module, MPI_Request *request);

#define IEL_FIRST_THREE(first, second, third, ...) first, second, third
#define IEL_bc_put(...) IEL_bc_put(IEL_FIRST_THREE(__VA_ARGS__, NULL, NULL))
#define IEL_bc_get(...) IEL_bc_get(IEL_FIRST_THREE(__VA_ARGS__, NULL, NULL))
#define IEL_bc_exchange(...) IEL_bc_exchange(IEL_FIRST_THREE(__VA_ARGS__, NULL, NULL))

/* ---- Tuple spaces ----
 *
 * Each tag has a first-in first-out queue: at the server `serverRank`, counted from 0, or with
 * `dist` in stripes over all servers. A put never waits for a reader. A get waits for the oldest
 * tuple, removes it if `del` is set, and sets *data to a copy for the caller to free(). Any thread
 * may make these calls. */
IEL_API int IEL_tput(size_t size, int tag, int serverRank, const void *data);
IEL_API int IEL_tget(size_t *size, int tag, int serverRank, unsigned char del, void **data);
IEL_API int IEL_dist_tput(size_t size, const char *tag, const void *data);
IEL_API int IEL_dist_tget(size_t *size, const char *tag, unsigned char del, void **data);

/* The same without waiting. `data` and `size` must stay as they are until the request is done.
 * A rank's puts take effect in the order started, and so do its gets of one tag. A get takes its
 * tuple within IEL_test() or IEL_wait(). When the module returns, its puts are finished and its
 * gets forgotten. */
typedef struct IEL_request *IEL_request_t;

IEL_API int IEL_itput(size_t size, int tag, int serverRank, const void *data,
                      IEL_request_t *request);
IEL_API int IEL_itget(size_t *size, int tag, int serverRank, unsigned char del, void **data,
                      IEL_request_t *request);
IEL_API int IEL_dist_itput(size_t size, const char *tag, const void *data, IEL_request_t *request);
IEL_API int IEL_dist_itget(size_t *size, const char *tag, unsigned char del, void **data,
                           IEL_request_t *request);

/* A request that is done gives its outcome, is freed, and becomes NULL, which counts as done. */
IEL_API int IEL_test(IEL_request_t *request, int *done);
IEL_API int IEL_wait(IEL_request_t *request);

/* A checkpoint saves the critical tuples in a file, which it replaces whole. A restore puts them
 * back, but for any that are still in their queues. */
IEL_API int IEL_tput_critical(size_t size, int tag, int serverRank, const void *data);
IEL_API int IEL_dist_tput_critical(size_t size, const char *tag, const void *data);
IEL_API int IEL_tuple_checkpoint(const char *path);
IEL_API int IEL_tuple_restore(const char *path);

#ifdef __cplusplus
}
#endif

#endif
