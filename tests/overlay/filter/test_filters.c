/* Each built-in filter, on random trees of graphs, against a model that sees all the buffers. */
#include <math.h>
#include <stdlib.h>

#include "rig.h"

enum { ROUNDS = 150, MOST_MEMBERS = 40, LONGEST = 5 };

typedef struct kind {
    const char *name;
    size_t size;
} kind_t;

static const kind_t kinds[] = {{"i8", 1},  {"i16", 2}, {"int32", 4}, {"I64", 8}, {"u8", 1},
                               {"u16", 2}, {"u32", 4}, {"u64", 8},   {"f32", 4}, {"float64", 8}};

typedef struct member {
    weir_tree_id_t id;
    uint32_t tag;
    size_t length;
    double values[LONGEST];
    bool is_ragged; /* it has a byte too many */
    bool counted;
} member_t;

/* Its members are in the order of their ids, and its packets in none. */
typedef struct wave {
    kind_t kind;
    size_t count;
    member_t members[MOST_MEMBERS];
    bundle_t packets;
} wave_t;

static void store(kind_t kind, double value, void *to)
{
    if (*kind.name != 'f')
        memcpy(to, &(int64_t){(int64_t)value}, kind.size);
    else if (kind.size == 4)
        memcpy(to, &(float){(float)value}, 4);
    else
        memcpy(to, &value, 8);
}

static size_t bytes_of(const wave_t *wave, const member_t *member, char *bytes)
{
    for (size_t i = 0; i < member->length; i++)
        store(wave->kind, member->values[i], bytes + i * wave->kind.size);
    bytes[member->length * wave->kind.size] = 7;
    return member->length * wave->kind.size + member->is_ragged;
}

static void make_wave(wave_t *wave, uint64_t spread, uint64_t *random)
{
    *wave = (wave_t){kinds[random_below(random, COUNT_OF(kinds))],
                     .count = 1 + random_below(random, MOST_MEMBERS)};
    uint64_t usual = 1 + random_below(random, LONGEST), oddness = 1 + random_below(random, 30);
    size_t order[MOST_MEMBERS] = {0};
    for (size_t i = 0, rank = 0; i < wave->count; i++, rank += 1 + !random_below(random, 4)) {
        member_t *member = &wave->members[i];
        member->id = id_of(i > 25, 0, (uint32_t)rank);
        member->tag = (uint32_t)random_below(random, 50);
        member->length = random_below(random, oddness) ? usual : random_below(random, LONGEST + 1);
        member->is_ragged = wave->kind.size > 1 && !random_below(random, 4 * oddness);
        member->counted = !member->is_ragged;
        for (size_t j = 0; j < member->length; j++) {
            member->values[j] =
                (double)random_below(random, spread) - (*wave->kind.name != 'u') * 50;
            if (*wave->kind.name == 'f' && !random_below(random, 60))
                member->values[j] = NAN;
        }
        size_t place = random_below(random, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < wave->count; i++) {
        const member_t *member = &wave->members[order[i]];
        char bytes[8 * LONGEST + 1];
        add_packet(&wave->packets, member->id, member->tag, bytes, bytes_of(wave, member, bytes));
    }
}

/* Runs the wave, and checks that the result names those who are `counted`. NULL if none are. */
static packet_t *reduce(wave_t *wave, const char *filter, uint64_t *random)
{
    char body[200];
    snprintf(body, sizeof body, "SRC -> SYNC_WAVE -> f -> SNK; f [filter=\"%s\"]", filter);
    weir_buffer_t plan = plan_of(body, true);
    bundle_t out = run_tree(&plan, &wave->packets, 0, random);
    packet_t *result = out.count > 0 ? packet_copy(out.items[0]) : NULL;
    uint64_t counted = 0, tag = UINT32_MAX;
    for (const member_t *member = wave->members; member < wave->members + wave->count; member++) {
        REQUIRE_EQUAL(result && weir_tree_set_has(result->from, member->id), member->counted);
        counted += member->counted;
        tag = member->counted ? MIN(tag, member->tag) : tag;
    }
    REQUIRE_EQUAL(out.count, counted > 0);
    if (result) {
        REQUIRE(set_is_sound(result->from));
        REQUIRE_EQUAL(weir_tree_set_size(result->from), counted);
        REQUIRE_EQUAL(result->weight, counted);
        REQUIRE_EQUAL(result->tag, tag);
        REQUIRE_TEXT(plan_exit_name(buffer_contents(&plan), result->exit), "f");
    }
    bundle_free(&out);
    bundle_free(&wave->packets);
    weir_buffer_free(&plan);
    return result;
}

static size_t keep_usual_length(wave_t *wave)
{
    size_t votes[LONGEST + 1] = {0}, usual = 0;
    for (size_t i = 0; i < wave->count; i++)
        votes[wave->members[i].length] += wave->members[i].counted;
    for (size_t length = 1; length <= LONGEST; length++)
        if (votes[length] > 0 && (usual == 0 || votes[length] >= votes[usual]))
            usual = length;
    for (size_t i = 0; i < wave->count; i++)
        wave->members[i].counted &= wave->members[i].length == usual;
    return usual;
}

static void sums_minima_maxima_and_means_match_the_model(void **state)
{
    (void)state;
    const char *names[] = {"SUM", "MIN", "MAX", "MEAN"};
    for (uint64_t seed = 0, random = 1; seed < 4 * (uint64_t)ROUNDS; seed++) {
        wave_t wave;
        make_wave(&wave, 150, &random);
        size_t length = keep_usual_length(&wave), which = seed % 4;
        kind_t kind = which == 3 ? (kind_t){"f64", 8} : wave.kind;
        char filter[64], expected[8];
        snprintf(filter, sizeof filter, "DATA_%s(%s)", names[which], wave.kind.name);
        packet_t *result = reduce(&wave, filter, &random);
        REQUIRE(!result || result->size == length * kind.size);
        for (size_t j = 0; result && j < length; j++) {
            double sum = 0, least = NAN, greatest = NAN;
            for (size_t i = 0; i < wave.count; i++) {
                if (!wave.members[i].counted)
                    continue;
                sum += wave.members[i].values[j];
                least = fmin(least, wave.members[i].values[j]);
                greatest = fmax(greatest, wave.members[i].values[j]);
            }
            store(kind, (double[]){sum, least, greatest, sum / (double)result->weight}[which],
                  expected);
            REQUIRE(memcmp((char *)result->data + j * kind.size, expected, kind.size) == 0);
        }
        free(result);
    }
}

static void histograms_match_the_model(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 2; round < ROUNDS; round++) {
        wave_t wave;
        make_wave(&wave, 150, &random);
        int min = (int)random_below(&random, 60) - 30, bins = 1 + (int)random_below(&random, 12);
        int width = 1 + (int)random_below(&random, 9), max = min + bins * width;
        uint64_t expected[15] = {0};
        for (size_t i = 0; i < wave.count; i++)
            for (size_t j = 0; wave.members[i].counted && j < wave.members[i].length; j++) {
                double value = wave.members[i].values[j];
                expected[isnan(value)   ? bins + 2
                         : value > max  ? bins + 1
                         : value < min  ? bins
                         : value == max ? bins - 1
                                        : ((int)value - min) / width]++;
            }
        char filter[64];
        snprintf(filter, sizeof filter, "DATA_HISTOGRAM(%d, %d, %d, %s)", min, max, bins,
                 wave.kind.name);
        packet_t *result = reduce(&wave, filter, &random);
        REQUIRE(!result || bytes_equal(packet_bytes(result),
                                       (weir_bytes_t){expected, 8 * (size_t)(bins + 3)}));
        free(result);
    }
}

static void the_greatest_values_come_with_their_senders(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 3; round < ROUNDS; round++) {
        wave_t wave;
        make_wave(&wave, 100, &random);
        size_t kept = 1 + random_below(&random, 30), found = 0;
        char filter[64], letter = ascii_lower(*wave.kind.name);
        snprintf(filter, sizeof filter, "DATA_TOP(%zu,%s)", kept, wave.kind.name);
        packet_t *result = reduce(&wave, filter, &random);
        if (!result)
            continue;
        const weir_tree_top_t *top = result->data;
        for (int value = 100; value >= -50; value--)
            for (const member_t *member = wave.members; member < wave.members + wave.count;
                 member++)
                for (size_t j = 0; member->counted && j < member->length && found < kept; j++) {
                    if (member->values[j] != value)
                        continue;
                    REQUIRE(found < result->size / sizeof *top && top[found].from == member->id);
                    REQUIRE(letter == 'f' ? top[found].value.f == value
                                          : top[found].value.i == value);
                    found++;
                }
        REQUIRE_EQUAL(result->size, found * sizeof *top);
        free(result);
    }
}

static bool sent(const wave_t *wave, const member_t *member, weir_bytes_t data)
{
    char bytes[8 * LONGEST + 1];
    return bytes_equal(data, (weir_bytes_t){bytes, bytes_of(wave, member, bytes)});
}

static void require_parts(const wave_t *wave, weir_bytes_t rest, bool grouped)
{
    bool seen[MOST_MEMBERS] = {0};
    for (size_t i = 0; i < wave->count; i++) {
        if (seen[i])
            continue;
        weir_tree_part_t part;
        REQUIRE(weir_tree_next_part(&rest, &part) && sent(wave, &wave->members[i], part.data));
        REQUIRE((uintptr_t)part.data.data % 8 == 0);
        size_t senders = 0;
        for (size_t j = 0; j < wave->count; j++) {
            bool belongs = grouped ? sent(wave, &wave->members[j], part.data) : i == j;
            REQUIRE_EQUAL(weir_tree_set_has(part.from, wave->members[j].id), belongs);
            seen[j] |= belongs;
            senders += belongs;
        }
        REQUIRE_EQUAL(weir_tree_set_size(part.from), senders);
    }
    REQUIRE_EQUAL(rest.size, 0);
}

static void buffers_are_joined_gathered_and_grouped_in_order_of_id(void **state)
{
    (void)state;
    const char *filters[] = {"DATA_CONCAT", "DATA_GATHER", "DATA_GROUP"};
    for (uint64_t round = 0, random = 4; round < 3 * (uint64_t)ROUNDS; round++) {
        wave_t wave;
        make_wave(&wave, 2, &random);
        char joined[MOST_MEMBERS * (8 * LONGEST + 1)];
        size_t size = 0;
        for (size_t i = 0; i < wave.count; i++) {
            wave.members[i].counted = true;
            size += bytes_of(&wave, &wave.members[i], joined + size);
        }
        packet_t *result = reduce(&wave, filters[round % 3], &random);
        REQUIRE(result);
        if (round % 3 == 0)
            REQUIRE(bytes_equal(packet_bytes(result), (weir_bytes_t){joined, size}));
        else
            require_parts(&wave, packet_bytes(result), round % 3 == 2);
        free(result);
    }
}

static void a_result_over_the_limit_is_split_between_members(void **state)
{
    (void)state;
    weir_buffer_t plan = plan_of("SRC -> DATA_CONCAT -> SNK", true);
    bundle_t members = {0};
    char text[101] = "";
    for (int i = 0; i < 5; i++)
        add_packet(&members, (uint64_t)i, 0, memset(text, 'a' + i, 100), i == 2 ? 100 : 40);
    for (uint64_t round = 0, random = 5; round < 20; round++) {
        start_log();
        bundle_t out = run_tree(&plan, &members, 100, &random);
        REQUIRE(strstr(end_log(), "rank 2 of domain 0 sent: the result would be over the limit"));
        REQUIRE_EQUAL(out.count, 2);
        for (size_t i = 0; i < 2; i++) {
            const packet_t *packet = out.items[i];
            REQUIRE(sets_equal(packet->from, (weir_tree_set_t){&(weir_tree_range_t){3 * i, 2}, 1}));
            REQUIRE(packet->weight == 2 && packet->size == 80);
            REQUIRE_EQUAL(((char *)packet->data)[79], "be"[i]);
        }
        bundle_free(&out);
    }
    bundle_free(&members);
    weir_buffer_free(&plan);
}

static void an_odd_buffer_is_logged_but_not_every_time(void **state)
{
    (void)state;
    graph_t *graph = graph_of("SRC -> total -> SNK; total [filter=DATA_SUM]", true);
    start_log();
    for (int second = 0; second <= 10; second++) {
        bundle_t wave = {0};
        for (uint32_t rank = 0; rank < 3; rank++)
            add_packet(&wave, id_of(1, 0, rank), 0, (double[]){2, 2}, rank == 0 ? 16 : 8);
        run_in_place(graph, (turn_t){true, true, second}, &wave);
        REQUIRE(wave.count == 1 && *(double *)wave.items[0]->data == 4);
        bundle_free(&wave);
    }
#define LINE                                                                                       \
    "weir: filter 'total' left out what rank 0 of domain 1 sent: its length is 2, and most have 1"
    REQUIRE_TEXT(end_log(), LINE "\n" LINE " (and 9 buffers since the last such line)\n");
    graph_free(graph);
}

int main(void)
{
    setenv("WEIR_LOG", "off", 1);
    const struct CMUnitTest tests[] = {
        TEST(sums_minima_maxima_and_means_match_the_model),
        TEST(histograms_match_the_model),
        TEST(the_greatest_values_come_with_their_senders),
        TEST(buffers_are_joined_gathered_and_grouped_in_order_of_id),
        TEST(a_result_over_the_limit_is_split_between_members),
        TEST(an_odd_buffer_is_logged_but_not_every_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
