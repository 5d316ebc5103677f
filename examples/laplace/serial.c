/* The whole plate in one process, to compare the modules' result with.
 *
 *   laplace-serial [COLUMNS [SWEEPS]]      writes serial.out */
#include <stdlib.h>

#include "plate.h"

int main(int argc, char **argv)
{
    size_t columns = argc > 1 ? strtoul(argv[1], NULL, 10) : PLATE_COLUMNS;
    long sweeps = argc > 2 ? strtol(argv[2], NULL, 10) : PLATE_SWEEPS;
    strip_t plate;
    bool fine = strip_open(&plate, 0, 1, columns);
    for (long sweep = 0; fine && sweep < sweeps; sweep++)
        strip_sweep(&plate);
    fine = fine && strip_save(&plate, "serial.out");
    strip_close(&plate);
    return !fine;
}
