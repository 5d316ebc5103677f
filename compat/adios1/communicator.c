/* The calls that take a communicator. This file is built once for each MPI, and once with -D_NOMPI.
 */
#include "core.h"
#include "fortran/text.h"

#include "adios.h"

#ifdef _NOMPI

static ranks_t ranks_of(MPI_Comm comm)
{
    (void)comm;
    return (ranks_t){0};
}

#define ranks_of_fortran ranks_of

#else

#include <weir/mpi.h>

static bool congruent(uint64_t a, uint64_t b)
{
    int result;
    MPI_Comm_compare(weir_mpi_comm_(a), weir_mpi_comm_(b), &result);
    return result == MPI_IDENT || result == MPI_CONGRUENT;
}

static int at_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm;
    (void)key;
    (void)value;
    (void)state;
    weir_adios1_shut_down();
    return MPI_SUCCESS;
}

static bool mpi_runs(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

/* Serial programs that are linked with MPI pass 0, or never start it. */
static ranks_t ranks_of(MPI_Comm comm)
{
    static int key = MPI_KEYVAL_INVALID;
    if (!comm || comm == MPI_COMM_NULL || !mpi_runs())
        return (ranks_t){0};
    /* MPI_Finalize() begins by deleting this, which lets streams end even if the program calls
     * adios_finalize() later, or never. */
    if (key == MPI_KEYVAL_INVALID) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    return (ranks_t){weir_mpi_group(comm), congruent};
}

static ranks_t ranks_of_fortran(int comm)
{
    return mpi_runs() ? ranks_of(MPI_Comm_f2c(comm)) : (ranks_t){0};
}

#endif

int adios_init(const char *xml, MPI_Comm comm)
{
    return weir_adios1_init(xml ? xml : "", ranks_of(comm), false);
}

int adios_init_noxml(MPI_Comm comm)
{
    return weir_adios1_init(NULL, ranks_of(comm), false);
}

int adios_open(int64_t *file, const char *group, const char *name, const char *mode, MPI_Comm comm)
{
    return weir_adios1_open(file, group, name, mode, ranks_of(comm));
}

int adios_open_1_2(int64_t *file, const char *group, const char *name, const char *mode,
                   const void *comm)
{
    return adios_open(file, group, name, mode, comm ? *(const MPI_Comm *)comm : MPI_COMM_NULL);
}

int adios_read_init_method(enum ADIOS_READ_METHOD method, MPI_Comm comm, const char *parameters)
{
    (void)comm;
    return weir_adios1_read_init(method, parameters);
}

ADIOS_FILE *adios_read_open(const char *name, enum ADIOS_READ_METHOD method, MPI_Comm comm,
                            enum ADIOS_LOCKMODE lock, float timeout)
{
    (void)lock;
    return weir_adios1_read_open(name, method, ranks_of(comm), timeout, false);
}

ADIOS_FILE *adios_read_open_file(const char *name, enum ADIOS_READ_METHOD method, MPI_Comm comm)
{
    return weir_adios1_read_open_file(name, method, ranks_of(comm), false);
}

int adios_read_init_v1(MPI_Comm comm)
{
    (void)comm;
    return adios_errno = 0;
}

ADIOS_FILE_V1 *adios_fopen_v1(const char *name, MPI_Comm comm)
{
    return weir_adios1_fopen(name, ranks_of(comm), false);
}

/* ---- Fortran ---- */

FORTRAN(adios_init, const char *xml, const int *comm, int *error, size_t length)
{
    *error = weir_adios1_init(NAME(xml, length), ranks_of_fortran(*comm), false);
}

FORTRAN(adios_init_noxml, const int *comm, int *error)
{
    *error = weir_adios1_init(NULL, ranks_of_fortran(*comm), false);
}

FORTRAN(adios_open, int64_t *file, const char *group, const char *name, const char *mode,
        const int *comm, int *error, size_t group_length, size_t name_length, size_t mode_length)
{
    *error = weir_adios1_open(file, NAME(group, group_length), NAME(name, name_length),
                              NAME(mode, mode_length), ranks_of_fortran(*comm));
}

FORTRAN(adios_read_open, ADIOS_FILE **file, const char *name, const int *method, const int *comm,
        const int *lock, const float *timeout, int *error, size_t length)
{
    (void)lock;
    *file =
        weir_adios1_read_open(NAME(name, length), *method, ranks_of_fortran(*comm), *timeout, true);
    *error = adios_errno;
}

FORTRAN(adios_read_open_stream, ADIOS_FILE **file, const char *name, const int *method,
        const int *comm, const int *lock, const float *timeout, int *error, size_t length)
{
    adios_read_open_(file, name, method, comm, lock, timeout, error, length);
}

FORTRAN(adios_read_open_file, ADIOS_FILE **file, const char *name, const int *method,
        const int *comm, int *error, size_t length)
{
    *file = weir_adios1_read_open_file(NAME(name, length), *method, ranks_of_fortran(*comm), true);
    *error = adios_errno;
}

FORTRAN(adios_fopen, ADIOS_FILE_V1 **file, const char *name, const int *comm, int *groups,
        int *error, size_t length)
{
    *file = weir_adios1_fopen(NAME(name, length), ranks_of_fortran(*comm), true);
    *groups = *file ? (*file)->groups_count : 0;
    *error = adios_errno;
}
