/* Blocks that overflow a signed and an unsigned 32-bit length. */
#include "scenario.h"

static const uint64_t lengths[] = {(2ULL << 30) / 8 + 513, (4ULL << 30) / 8 + 513};

static void count_up(uint64_t *words, uint64_t length)
{
    for (uint64_t i = 0; i < length; i++)
        words[i] = i;
}

static void require_counting(const uint64_t *words, uint64_t first, uint64_t length)
{
    for (uint64_t i = 0; i < length; i++)
        if (words[i] != first + i)
            REQUIRE_EQUAL(words[i], first + i);
}

static void write_huge(weir_writer_t *writer, uint64_t length, bool in_place)
{
    const weir_box_t *box = LINE(length, 0, length);
    void *words = in_place ? NULL : malloc(length * 8);
    if (in_place)
        REQUIRE_OK(weir_reserve(writer, "a", WEIR_U64, box, &words));
    REQUIRE(words);
    count_up(words, length);
    if (!in_place) {
        REQUIRE_OK(weir_write(writer, "a", WEIR_U64, box, words));
        free(words);
    }
    WRITE_INTS(writer, "after", NULL, 7);
    REQUIRE_OK(weir_commit(writer));
}

static void read_huge(weir_reader_t *reader, uint64_t length)
{
    const void *lent;
    enter_step(reader, 0);
    REQUIRE_INTS(reader, "after", NULL, 7);
    uint64_t *words = malloc(length * 8);
    REQUIRE(words);
    REQUIRE_OK(weir_read(reader, "a", WEIR_U64, NULL, words, length * 8));
    require_counting(words, 0, length);
    free(words);
    REQUIRE_OK(weir_borrow(reader, "a", WEIR_U64, SPAN(length - 1000, 1000), &lent));
    require_counting(lent, length - 1000, 1000);
}

static void write_over_2(weir_writer_t *writer)
{
    write_huge(writer, lengths[0], true);
}

static void read_over_2(weir_reader_t *reader)
{
    read_huge(reader, lengths[0]);
}

static void write_over_4(weir_writer_t *writer)
{
    write_huge(writer, lengths[1], false);
}

static void read_over_4(weir_reader_t *reader)
{
    read_huge(reader, lengths[1]);
}

int main(void)
{
    static const scenario_t scenarios[] = {
        {"a reserved block of over 2 GiB", 1, write_over_2, 1, read_over_2},
        {"a written block of over 4 GiB", 1, write_over_4, 1, read_over_4},
    };
    return play_all(scenarios, COUNT_OF(scenarios),
                    (const medium_t *[]){&shm_stream, &tcp_stream, &near_pool, &far_pool, NULL});
}
