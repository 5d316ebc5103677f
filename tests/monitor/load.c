/* Prints the load of a file system, or with no argument of this host. */
#include <stdio.h>

#include <weir/monitor.h>

int main(int argc, char **argv)
{
    weir_monitor_t *monitor;
    weir_load_t load = WEIR_LOAD_INIT;
    weir_status_t status = weir_monitor_open(&monitor, NULL, NULL);
    if (status == WEIR_OK)
        status = weir_monitor_load(monitor, argc > 1 ? argv[1] : NULL, 60, &load);
    weir_monitor_close(monitor);
    printf("%s %s %f %f\n", weir_status_name(status), weir_level_name(load.level), load.write_bytes,
           load.cpu);
    return 0;
}
