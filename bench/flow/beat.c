/* flow-beat LOCATION STEPS: commits a step every 30 ms, and prints the time before each commit. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <weir/weir.h>

int main(int argc, char **argv)
{
    static double field[1024];
    weir_box_t box = {.ndim = 1, .shape = {1024}, .count = {1024}};
    weir_writer_t *writer = NULL;
    if (argc != 3)
        return 2;
    weir_status_t status = weir_writer_open(&writer, argv[1], NULL);
    for (long step = strtol(argv[2], NULL, 10); step > 0 && status == WEIR_OK; step--) {
        struct timespec now;
        usleep(30000);
        weir_write(writer, "T", WEIR_F64, &box, field);
        clock_gettime(CLOCK_MONOTONIC, &now);
        status = weir_commit(writer);
        printf("%lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec);
    }
    if (status != WEIR_OK)
        fprintf(stderr, "%s\n", weir_last_error());
    return weir_writer_close(writer) != WEIR_OK || status != WEIR_OK;
}
