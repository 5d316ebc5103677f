/* Calls the overlay and each library below it. */
#include <weir/launch.h>
#include <weir/overlay.h>

int main(void)
{
    weir_process_t *process;
    const char *command[] = {"echo", "launched", NULL};
    if (weir_launch(&process, WEIR_LAUNCH(.command = command)) != WEIR_OK)
        return 1;
    weir_status_t status = weir_process_wait(process, WEIR_FOREVER, NULL);
    weir_process_free(process);
    return status != WEIR_OK || !*weir_version() || weir_tree_set_size((weir_tree_set_t){0}) != 0;
}
