/* HDF5, with the steps as the first dimension of one data set. For a writer, `settings` is the side
 * of a chunk, or empty for contiguous storage. For a reader it is "direct" to go without the sieve
 * buffer and the chunk cache, which read more than is asked for. */
#include <hdf5.h>
#include <stdlib.h>

#include "contender.h"

static hid_t file, data_set;

static hid_t checked(hid_t result)
{
    if (result < 0)
        errx(1, "HDF5 failed");
    return result;
}

/* The memory space has the selection's own shape, which is HDF5's quick case. */
static void transfer(const selection_t *selection, const float *in, float *out)
{
    hsize_t start[4], count[4];
    for (int d = 0; d < 4; d++) {
        start[d] = selection->start[d];
        count[d] = selection->count[d];
    }
    hid_t stored = checked(H5Dget_space(data_set));
    hid_t memory = checked(H5Screate_simple(4, count, NULL));
    checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL));
    checked(in ? H5Dwrite(data_set, H5T_NATIVE_FLOAT, memory, stored, H5P_DEFAULT, in)
               : H5Dread(data_set, H5T_NATIVE_FLOAT, memory, stored, H5P_DEFAULT, out));
    H5Sclose(memory);
    H5Sclose(stored);
}

void open_writer(const char *location, const char *settings, size_t steps)
{
    hsize_t side = strtoul(settings, NULL, 10);
    hid_t creation = checked(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (side)
        checked(H5Pset_chunk(creation, 4, (hsize_t[]){1, side, side, side}));
    hid_t access = checked(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST));
    file = checked(H5Fcreate(location, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t space = checked(H5Screate_simple(4, (hsize_t[]){steps, SIDE, SIDE, SIDE}, NULL));
    data_set =
        checked(H5Dcreate2(file, "T", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

void write_step(size_t step, const float *values)
{
    transfer(&(selection_t){{step}, {1, SIDE, SIDE, SIDE}}, values, NULL);
}

void close_writer(void)
{
    checked(H5Dclose(data_set));
    checked(H5Fclose(file));
}

void open_reader(const char *location, const char *settings)
{
    hid_t access = checked(H5Pcreate(H5P_FILE_ACCESS));
    if (*settings) {
        checked(H5Pset_sieve_buf_size(access, 0));
        checked(H5Pset_cache(access, 0, 0, 0, 1));
    }
    file = checked(H5Fopen(location, H5F_ACC_RDONLY, access));
    data_set = checked(H5Dopen2(file, "T", H5P_DEFAULT));
}

void read_selection(const selection_t *selection, float *out)
{
    transfer(selection, NULL, out);
}
