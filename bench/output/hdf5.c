/* Parallel HDF5, with contiguous data sets. `settings` is "independent" or "collective". It keeps
 * no statistics, so each variable's range is found here, in one vectorised pass, and stored with
 * it. */
#include <hdf5.h>
#include <string.h>

#include "checkpoint.h"

static hid_t checked(hid_t result)
{
    if (result < 0)
        errx(1, "HDF5 failed");
    return result;
}

typedef struct session {
    hid_t access, transfer, in_file, in_memory;
} session_t;

static session_t begin(const job_t *job)
{
    hsize_t shape[DIMS], start[DIMS], count[DIMS];
    for (int d = 0; d < DIMS; d++) {
        shape[d] = job->shape[d];
        start[d] = job->start[d];
        count[d] = job->count[d];
    }
    session_t session = {H5Pcreate(H5P_FILE_ACCESS), H5Pcreate(H5P_DATASET_XFER),
                         H5Screate_simple(DIMS, shape, NULL), H5Screate_simple(DIMS, count, NULL)};
    checked(H5Pset_fapl_mpio(session.access, MPI_COMM_WORLD, MPI_INFO_NULL));
    checked(H5Pset_alignment(session.access, 1 << 20, 1 << 20));
    if (strcmp(job->settings, "collective") == 0)
        checked(H5Pset_dxpl_mpio(session.transfer, H5FD_MPIO_COLLECTIVE));
    checked(H5Sselect_hyperslab(session.in_file, H5S_SELECT_SET, start, NULL, count, NULL));
    return session;
}

static void end(session_t session, hid_t file)
{
    checked(H5Fclose(file));
    H5Pclose(session.access);
    H5Pclose(session.transfer);
    H5Sclose(session.in_file);
    H5Sclose(session.in_memory);
}

/* The minimum, and the maximum negated, so that one reduction finds both. */
static void find_range(const double *values, size_t length, double *range)
{
    double least = values[0];
    double most = values[0];
    for (size_t i = 0; i < length; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    range[0] = least;
    range[1] = -most;
}

static void store_ranges(hid_t file, double *ranges)
{
    MPI_Allreduce(MPI_IN_PLACE, ranges, 2 * VARIABLES, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    hid_t space = H5Screate_simple(2, (hsize_t[]){VARIABLES, 2}, NULL);
    hid_t attribute =
        checked(H5Acreate2(file, "ranges", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute, H5T_NATIVE_DOUBLE, ranges));
    H5Aclose(attribute);
    H5Sclose(space);
}

bool write_checkpoint(const job_t *job)
{
    session_t session = begin(job);
    hid_t file = checked(H5Fcreate(job->path, H5F_ACC_TRUNC, H5P_DEFAULT, session.access));
    hid_t sets[VARIABLES];
    double ranges[2 * VARIABLES];
    for (size_t i = 0; i < VARIABLES; i++)
        sets[i] = checked(H5Dcreate2(file, variable_names[i], H5T_NATIVE_DOUBLE, session.in_file,
                                     H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    for (size_t i = 0; i < VARIABLES; i++) {
        find_range(job->values[i], job->length, &ranges[2 * i]);
        checked(H5Dwrite(sets[i], H5T_NATIVE_DOUBLE, session.in_memory, session.in_file,
                         session.transfer, job->values[i]));
    }
    for (size_t i = 0; i < VARIABLES; i++)
        H5Dclose(sets[i]);
    store_ranges(file, ranges);
    end(session, file);
    return false;
}

void read_checkpoint(const job_t *job)
{
    session_t session = begin(job);
    hid_t file = checked(H5Fopen(job->path, H5F_ACC_RDONLY, session.access));
    for (int i = 0; i < VARIABLES; i++) {
        hid_t set = checked(H5Dopen2(file, variable_names[i], H5P_DEFAULT));
        checked(H5Dread(set, H5T_NATIVE_DOUBLE, session.in_memory, session.in_file,
                        session.transfer, job->values[i]));
        H5Dclose(set);
    }
    end(session, file);
}
