/* Steps are thinned, converted and transformed in a pool's servers. The kernel counts the bytes
 * that then reach the reader. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "scenario.h"
#include "support/servers.h"

#define RUN "pool:" TEST_POOL "/run"
#define FAR RUN "?transport=tcp"

/* Two ranks write a half of the columns each. Either block needs several samples. */
enum { ROWS = 1030, COLUMNS = 1202, HALF = COLUMNS / 2, CELLS = ROWS * COLUMNS };
/* For the messages around the results. */
enum { OVERHEAD = 8 << 10 };

static const char *location;
static double naive[ROWS][COLUMNS];

static void write_step(void)
{
    static double mine[ROWS][HALF];
    uint64_t x = HALF * (uint64_t)self.rank;
    for (int y = 0; y < ROWS; y++)
        memcpy(mine[y], &naive[y][x], sizeof mine[y]);
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, location, &self.options));
    REQUIRE_OK(weir_write(writer, "u", WEIR_F64, PLANE(ROWS, COLUMNS, 0, x, ROWS, HALF), mine));
    REQUIRE_OK(weir_write(writer, "local", WEIR_F64, LINE(0, 0, 3 * (uint64_t)self.rank), mine));
    REQUIRE_OK(weir_write(writer, "bytes", WEIR_U8, LINE(CELLS, x * ROWS, HALF * ROWS), mine));
    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
}

static weir_reader_t *stage_and_open(const char *to, const char *from)
{
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            naive[y][x] = y * 2000 + x + (y == ROWS - 1 ? 0.1 : 0);
    servers_start((child_t[2]){0}, 2, "--operators " COARSEN);
    location = to;
    run_program(2, NULL, write_step);
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, from, NULL));
    enter_step(reader, 0);
    return reader;
}

/* On this process's TCP sockets, since the last call. */
static uint64_t bytes_received(void)
{
    static uint64_t before;
    uint64_t total = 0;
    for (int fd = 0; fd < 256; fd++) {
        struct tcp_info info;
        if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0)
            total += info.tcpi_bytes_received;
    }
    uint64_t added = total - before;
    before = total;
    return added;
}

static void require_only_travels(uint64_t result_bytes)
{
    uint64_t bytes = bytes_received();
    REQUIRE_AT_MOST(result_bytes, bytes);
    REQUIRE_AT_MOST(bytes, result_bytes + OVERHEAD);
}

static void check_sample(weir_reader_t *reader, weir_type_t type, const weir_box_t *box,
                         const uint64_t *stride)
{
    static union {
        double f64[CELLS];
        float f32[CELLS];
        int32_t i32[CELLS];
    } out;
    bytes_received();
    REQUIRE_OK(weir_read_selections(
        reader, &WEIR_SELECTION("u", type, &out, sizeof out, .box = box, .stride = stride), 1));
    require_only_travels(box->count[0] * box->count[1] * weir_type_size(type));
    for (uint64_t i = 0; i < box->count[0] * box->count[1]; i++) {
        double value = naive[box->start[0] + i / box->count[1] * stride[0]]
                            [box->start[1] + i % box->count[1] * stride[1]];
        REQUIRE(type == WEIR_F64   ? out.f64[i] == value
                : type == WEIR_F32 ? out.f32[i] == (float)value
                                   : out.i32[i] == value);
    }
}

static void strides_and_conversions_run_in_the_servers(void **state)
{
    (void)state;
    weir_reader_t *reader = stage_and_open(RUN, FAR);
    check_sample(reader, WEIR_F64, AREA(1, 2, 258, 300), (uint64_t[]){4, 4});
    check_sample(reader, WEIR_F32, AREA(0, 0, ROWS, COLUMNS), (uint64_t[]){1, 1});
    check_sample(reader, WEIR_I32, AREA(5, 595, 100, 87), (uint64_t[]){10, 7});
    check_sample(reader, WEIR_F32, AREA(7, 0, 1, 241), (uint64_t[]){UINT64_MAX, 5});

    /* What is widened travels narrow. */
    static double wide[CELLS / 8 + 1];
    const uint64_t *stride = (uint64_t[]){8};
    REQUIRE_OK(
        weir_read_selections(reader,
                             &WEIR_SELECTION("bytes", WEIR_F64, wide, sizeof wide,
                                             .box = SPAN(6, CELLS / 8 - 1), .stride = stride),
                             1));
    require_only_travels(CELLS / 8 - 1);
    for (int x = 0; x < HALF; x++)
        REQUIRE(wide[x] == ((const uint8_t *)&naive[0][x])[6]);

    REQUIRE_ERROR(weir_read(reader, "u", WEIR_I32, AREA(ROWS - 1, 0, 1, 9), wide, sizeof wide),
                  WEIR_INVALID, "does not fit in int32");
    REQUIRE(strstr(weir_last_error(), "variable 'u'"));
    REQUIRE_OK(weir_reader_close(reader));
}

enum { RUN_LENGTH = 16, MEANS = (HALF + RUN_LENGTH - 1) / RUN_LENGTH };

/* The context has a bit for each block that was taken. */
static weir_status_t check_means(void *context, size_t block, weir_bytes_t result)
{
    const float *means = result.data;
    REQUIRE_EQUAL(result.size, sizeof(float[ROWS][MEANS]));
    for (int y = 0; y < ROWS; y++) {
        double sums[MEANS] = {0}, counts[MEANS] = {0};
        for (size_t x = 0; x < HALF; x++) {
            sums[x / RUN_LENGTH] += naive[y][block * HALF + x];
            counts[x / RUN_LENGTH]++;
        }
        for (int i = 0; i < MEANS; i++)
            REQUIRE(*means++ == (float)(sums[i] / counts[i]));
    }
    *(unsigned *)context |= 1U << block;
    return WEIR_OK;
}

static weir_status_t take_one(void *context, size_t block, weir_bytes_t result)
{
    (void)result;
    *(unsigned *)context |= 1U << block;
    return WEIR_END;
}

static unsigned taken;

static weir_transform_t coarsening(void)
{
    static const uint64_t run = RUN_LENGTH;
    taken = 0;
    return *WEIR_TRANSFORM(.name = "coarsen", .arguments = {&run, sizeof run}, .take = check_means,
                           .context = &taken);
}

static void an_owners_operator_transforms_blocks_where_they_lie(void **state)
{
    (void)state;
    weir_reader_t *reader = stage_and_open(RUN, FAR);
    weir_transform_t transform = coarsening();
    bytes_received();
    REQUIRE_OK(weir_transform_blocks(reader, "u", &transform));
    require_only_travels(2 * sizeof(float[ROWS][MEANS]));
    REQUIRE_EQUAL(taken, 3);

    transform = coarsening();
    transform.blocks = (size_t[]){1, 2};
    transform.block_count = 1;
    REQUIRE_OK(weir_transform_blocks(reader, "u", &transform));
    REQUIRE_EQUAL(taken, 2);
    transform.block_count = 2;
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", &transform), WEIR_NOT_FOUND, "has 2 blocks");

    transform = coarsening();
    transform.take = take_one;
    REQUIRE_OK(weir_transform_blocks(reader, "u", &transform));
    REQUIRE_EQUAL(taken, 1);
    taken = 0;
    REQUIRE_OK(weir_transform_blocks(reader, "local", &transform));
    REQUIRE_EQUAL(taken, 2); /* its first block is empty */

    REQUIRE_ERROR(weir_transform_blocks(reader, "bytes", &transform), WEIR_INVALID, "another type");
    transform.arguments.size = 0;
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", &transform), WEIR_INVALID, "a run's length");
    transform.name = "sharpen";
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", &transform), WEIR_UNSUPPORTED, "must load it");
    transform.name = "weir.series.remove";
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", &transform), WEIR_INVALID, "Weir's own");
    REQUIRE_OK(weir_reader_close(reader));
}

static weir_status_t look_up(weir_operation_t *operation, void *context)
{
    (void)context;
    return operation->calls->fail(WEIR_NOT_FOUND, "there is no such table");
}

static void an_operators_own_not_found_is_not_taken_for_an_expired_step(void **state)
{
    (void)state;
    weir_server_t *server;
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.thread = true;
    REQUIRE_OK(weir_server_open(&server, &options));
    REQUIRE_OK(weir_server_register(server, "look_up", look_up, NULL));
    REQUIRE_OK(weir_server_join(server, TEST_POOL, NULL));
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, RUN "?keep=1", NULL));
    REQUIRE_OK(weir_write(writer, "u", WEIR_F64, LINE(4, 0, 4), naive));
    REQUIRE_OK(weir_commit(writer));
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, RUN, NULL));
    enter_step(reader, 0);
    const weir_transform_t *transform = WEIR_TRANSFORM(.name = "look_up", .take = take_one);
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", transform), WEIR_NOT_FOUND, "no such table");

    REQUIRE_OK(weir_commit(writer));
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", transform), WEIR_NOT_FOUND, "has expired");
    REQUIRE_OK(weir_reader_close(reader));
    weir_server_close(server);
}

static void elsewhere_an_operator_is_refused(void **state)
{
    (void)state;
    weir_transform_t transform = coarsening();
    weir_reader_t *reader = stage_and_open(RUN "?hold=producer", FAR);
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", &transform), WEIR_UNSUPPORTED, "hold=servers");
    REQUIRE_OK(weir_reader_close(reader));

    location = "run.weir";
    run_program(2, NULL, write_step);
    REQUIRE_OK(weir_reader_open(&reader, location, NULL));
    enter_step(reader, 0);
    REQUIRE_ERROR(weir_transform_blocks(reader, "u", &transform), WEIR_UNSUPPORTED, "of a pool");
    REQUIRE_OK(weir_reader_close(reader));
}

static void malformed_calls_leave_the_server_running(void **state)
{
    (void)state;
    server_start("--operators " COARSEN);
    weir_pool_t *pool = test_pool(NULL);
    weir_key_t key = weir_key("row", NULL);
    REQUIRE_OK(weir_put(pool, key, (double[4]){0}, sizeof(double[4])));
    /* One dimension: the box, the block's box, the two types and the stride. */
    static const struct {
        uint8_t arguments[8];
        weir_status_t status;
    } samples[] = {
        {{1, 0, 4, 0, 4, WEIR_F64, WEIR_F32, 2}, WEIR_OK},
        {{1, 0, 4, 0, 4, WEIR_F64, WEIR_F32, 0}, WEIR_INVALID},
        {{1, 0, 4, 0, 4, WEIR_F64, WEIR_STRING, 2}, WEIR_INVALID},
        {{1, 0, 4, 0, 4, 200, 200, 2}, WEIR_INVALID},
        {{1, 1, 4, 0, 4, WEIR_F64, WEIR_F32, 2}, WEIR_CORRUPT},
        {{1, 0, 5, 0, 5, WEIR_F64, WEIR_F32, 2}, WEIR_CORRUPT},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        REQUIRE_STATUS(
            weir_operate(pool, "weir.block.sample", key, samples[i].arguments, 8, 0, NULL),
            samples[i].status);
    REQUIRE_ERROR(weir_operate(pool, "coarsen", key, "", 1, 0, NULL), WEIR_INVALID,
                  "weir_transform_blocks");
    weir_block_heading_t heading = {sizeof heading, 0, WEIR_F64, *LINE(5, 0, 5)};
    REQUIRE_STATUS(weir_operate(pool, "coarsen", key, &heading, sizeof heading, 0, NULL),
                   WEIR_CORRUPT);
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(strides_and_conversions_run_in_the_servers),
        TEST(an_owners_operator_transforms_blocks_where_they_lie),
        TEST(an_operators_own_not_found_is_not_taken_for_an_expired_step),
        TEST(elsewhere_an_operator_is_refused),
        TEST(malformed_calls_leave_the_server_running),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
