/* queries-weir write|query|scan LOCATION
 *
 * 256 MiB of doubles in 1,000 blocks. Every hundredth block has a few values over the threshold.
 * `query` lists those with weir_query(), and `scan` reads each block and tests every value. Both
 * print the milliseconds from the open to the close. */
#include <err.h>
#include <stdio.h>
#include <time.h>

#include <weir/weir.h>

enum { BLOCKS = 1000, LENGTH = 1 << 15, HOT_EVERY = 100, MATCH_EVERY = 64 };

#define THRESHOLD 1000.0

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static weir_box_t box_of(uint64_t block)
{
    return (weir_box_t){1, {BLOCKS * LENGTH}, {block * LENGTH}, {LENGTH}};
}

static bool is_hot(uint64_t index)
{
    return index / LENGTH % HOT_EVERY == 0 && index % MATCH_EVERY == 0;
}

static void write_file(const char *location)
{
    static double values[LENGTH];
    weir_writer_t *writer;
    check(weir_writer_open(&writer, location, NULL));
    for (uint64_t block = 0; block < BLOCKS; block++) {
        weir_box_t box = box_of(block);
        for (uint64_t i = 0; i < LENGTH; i++)
            values[i] = (double)(i % 997) + (is_hot(box.start[0] + i) ? 2 * THRESHOLD : 0);
        check(weir_write(writer, "v", WEIR_F64, &box, values));
    }
    check(weir_commit(writer));
    check(weir_writer_close(writer));
}

static weir_status_t add_indices(void *sum, const weir_matches_t *matches)
{
    for (size_t i = 0; i < matches->count; i++)
        *(uint64_t *)sum += matches->points[i] + 1;
    return WEIR_OK;
}

static uint64_t scan(weir_reader_t *reader)
{
    static double values[LENGTH];
    uint64_t sum = 0;
    for (uint64_t block = 0; block < BLOCKS; block++) {
        weir_box_t box = box_of(block);
        check(weir_read(reader, "v", WEIR_F64, &box, values, sizeof values));
        for (uint64_t i = 0; i < LENGTH; i++)
            sum += values[i] > THRESHOLD ? box.start[0] + i + 1 : 0;
    }
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "expected write|query|scan LOCATION");
    if (strcmp(argv[1], "write") == 0) {
        write_file(argv[2]);
        return 0;
    }
    double began = now();
    uint64_t sum = 0;
    weir_reader_t *reader;
    check(weir_reader_open(&reader, argv[2], NULL));
    check(weir_next_step(reader, 0));
    if (strcmp(argv[1], "scan") == 0)
        sum = scan(reader);
    else
        check(weir_query(reader, "v", WEIR_QUERY(.above = WEIR_REAL(THRESHOLD)), add_indices, &sum,
                         NULL));
    check(weir_reader_close(reader));
    double seconds = now() - began;
    for (uint64_t i = 0; i < BLOCKS * LENGTH; i += MATCH_EVERY)
        sum -= is_hot(i) ? i + 1 : 0;
    if (sum != 0)
        errx(1, "the wrong elements were found");
    printf("%g\n", 1e3 * seconds);
    return 0;
}
