/* The plate shared among modules named laplace0, laplace1 and so on, which write laplace.out.
 * Their one argument, if they have it, is the number of sweeps.
 *
 * Between each two, shared_bc has the upper one's last row and then the lower one's first. So
 * num_shared_bc gives the plate's width. */
#include <stdlib.h>
#include <string.h>

#include <IEL_exec_info.h>

#include "plate.h"

/* Any number of modules can share the first. opendiel.cfg names the others. */
IEL_API IEL_module_fn laplace, laplace0, laplace1, laplace2;

static int count_strips(const IEL_exec_info_t *info)
{
    int count = 0;
    for (int i = 0; i < info->num_modules; i++)
        count += strncmp(info->modules[i].mod_name, "laplace", strlen("laplace")) == 0;
    return count;
}

static int swap_rows(IEL_exec_info_t *info, strip_t *strip, int index, int neighbour)
{
    bool below = neighbour > index;
    size_t bytes = strip->columns * sizeof(double);
    double *upper = info->shared_bc + 2 * strip->columns * (size_t)(below ? index : neighbour);
    double *lower = upper + strip->columns;
    char name[32];
    snprintf(name, sizeof name, "laplace%d", neighbour);

    MPI_Request request;
    memcpy(below ? upper : lower, strip_row(strip, below ? strip->rows : 1), bytes);
    int status = IEL_bc_exchange(info, name, &request);
    memcpy(strip_row(strip, below ? strip->rows + 1 : 0), below ? lower : upper, bytes);
    return status;
}

int laplace(IEL_exec_info_t *info)
{
    int count = count_strips(info);
    int index = (int)strtol(info->modules[info->module_num].mod_name + strlen("laplace"), NULL, 10);
    size_t columns = count > 1 ? info->num_shared_bc / (2 * ((size_t)count - 1)) : PLATE_COLUMNS;
    long sweeps = IEL_ARGC(info) > 0 ? strtol(IEL_ARGV(info)[0], NULL, 10) : PLATE_SWEEPS;

    strip_t strip;
    int status = strip_open(&strip, index, count, columns) ? IEL_SUCCESS : IEL_ERROR;
    for (long sweep = 0; sweep < sweeps && status == IEL_SUCCESS; sweep++) {
        /* Even strips turn down first and odd ones up, so that all pairs exchange at once. */
        for (int turn = 0; turn < 2 && status == IEL_SUCCESS; turn++) {
            int neighbour = (index + turn) % 2 == 0 ? index + 1 : index - 1;
            if (neighbour >= 0 && neighbour < count)
                status = swap_rows(info, &strip, index, neighbour);
        }
        strip_sweep(&strip);
    }
    if (status == IEL_SUCCESS && !strip_save(&strip, "laplace.out"))
        status = IEL_ERROR;
    strip_close(&strip);
    return status;
}

int laplace0(IEL_exec_info_t *info)
{
    return laplace(info);
}

int laplace1(IEL_exec_info_t *info)
{
    return laplace(info);
}

int laplace2(IEL_exec_info_t *info)
{
    return laplace(info);
}
