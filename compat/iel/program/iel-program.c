/* Makes a module of the program that it is linked with, in a library that exports only IEL_ENTRY.
 * Within that library, the functions here stand in for those that would start or end the process
 * or MPI. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <IEL_exec_info.h>

/* Their callers have their own declarations. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

extern char **environ;
int program_main(int argc, char **argv, char **environment) __asm__("main");
void iel_close_units(void) __attribute__((weak, visibility("hidden")));

static bool in_mpi;
static char **words;

/* Fortran's common blocks: IEL_COMM_WORLD, and variables that start as it. */
#define EACH_WORLD(do)                                                                             \
    do                                                                                             \
    (0) do(1) do(2) do(3) do(4) do(5) do(6) do(7) do(8)
#define DEFINE_WORLD(number) _Alignas(64) MPI_Fint iel_world_##number##_;
#define SET_WORLD(number) iel_world_##number##_ = IEL_module_comm_f();
EACH_WORLD(DEFINE_WORLD)

/* ---- The start and the end ---- */

__attribute__((destructor)) static void unload(void)
{
    free(words);
}

void exit(int status)
{
    const IEL_exec_info_t *info = IEL_current();
    if (iel_close_units)
        iel_close_units();
    /* As under mpirun: the other ranks may be waiting for this one. */
    if ((status & 0xff) == 0 && in_mpi && info && info->module_size > 1) {
        fprintf(stderr, "module '%s': rank %d ended without MPI_Finalize\n",
                info->modules[info->module_num].mod_name, info->module_rank);
        status = EXIT_FAILURE;
    }
    in_mpi = false;
    IEL_exit(status & 0xff);
}

IEL_API int IEL_ENTRY(IEL_exec_info_t *info)
{
    int count = IEL_ARGC(info);
    free(words);
    if (!(words = calloc((size_t)count + 2, sizeof *words)))
        return IEL_ERROR;
    words[0] = (char *)info->modules[info->module_num].mod_name;
    memcpy(words + 1, IEL_ARGV(info), (size_t)count * sizeof *words);
    EACH_WORLD(SET_WORLD)
    errno = 0;
    exit(program_main(count + 1, words, environ));
}

/* ---- MPI, from C and C++ ---- */

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    in_mpi = true;
    return MPI_SUCCESS;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv, (void)required;
    in_mpi = true;
    return MPI_Query_thread(provided);
}

int MPI_Finalize(void)
{
    in_mpi = false;
    return MPI_SUCCESS;
}

int MPI_Abort(MPI_Comm comm, int code)
{
    (void)comm;
    exit(code & 0xff ? code : EXIT_FAILURE);
}

/* ---- MPI, from Fortran. With mpi_f08, `error` is optional ---- */

static void succeed(MPI_Fint *error)
{
    if (error)
        *error = MPI_SUCCESS;
}

void mpi_init_(MPI_Fint *error)
{
    in_mpi = true;
    succeed(error);
}

void mpi_init_thread_(const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *error)
{
    MPI_Init_thread(NULL, NULL, *required, provided);
    succeed(error);
}

void mpi_finalize_(MPI_Fint *error)
{
    in_mpi = false;
    succeed(error);
}

void mpi_abort_(const MPI_Fint *comm, const MPI_Fint *code)
{
    MPI_Abort(MPI_Comm_f2c(*comm), *code);
}

#define ALSO_F08(name) __typeof__(name##_) name##_f08_ __attribute__((alias(#name "_")))
ALSO_F08(mpi_init);
ALSO_F08(mpi_init_thread);
ALSO_F08(mpi_finalize);
ALSO_F08(mpi_abort);

/* ---- What gfortran makes of STOP, ERROR STOP and CALL EXIT ---- */

void _gfortran_stop_string(const char *text, size_t size, bool quiet)
{
    if (text && !quiet)
        fprintf(stderr, "STOP %.*s\n", (int)size, text);
    exit(EXIT_SUCCESS);
}

void _gfortran_stop_numeric(int code, bool quiet)
{
    if (!quiet)
        fprintf(stderr, "STOP %d\n", code);
    exit(code);
}

void _gfortran_error_stop_string(const char *text, size_t size, bool quiet)
{
    if (!quiet)
        fprintf(stderr, "ERROR STOP %.*s\n", (int)size, text ? text : "");
    exit(EXIT_FAILURE);
}

void _gfortran_error_stop_numeric(int code, bool quiet)
{
    if (!quiet)
        fprintf(stderr, "ERROR STOP %d\n", code);
    exit(code);
}

void _gfortran_exit_i4(const int *code)
{
    exit(code ? *code : EXIT_SUCCESS);
}

void _gfortran_exit_i8(const long long *code)
{
    exit(code ? (int)*code : EXIT_SUCCESS);
}
