/* Sets of ids against arrays of flags, and the encodings of sets, packets and parts. */
#include <stdlib.h>

#include "overlay/parts.h"
#include "rig.h"

enum { IDS = 300 };

typedef struct naive {
    bool has[IDS];
    weir_tree_id_t base;
    weir_tree_range_t ranges[IDS];
} naive_t;

static weir_tree_set_t view_of(naive_t *naive)
{
    size_t count = 0;
    for (size_t i = 0; i < IDS; i++) {
        if (naive->has[i] && i > 0 && naive->has[i - 1])
            naive->ranges[count - 1].count++;
        else if (naive->has[i])
            naive->ranges[count++] = (weir_tree_range_t){naive->base + i, 1};
    }
    return (weir_tree_set_t){naive->ranges, count};
}

static weir_tree_set_t random_set(naive_t *naive, weir_tree_id_t base, uint64_t *random)
{
    *naive = (naive_t){.base = base};
    uint64_t run = 2 + random_below(random, 30), start = random_below(random, IDS);
    uint64_t end = start + random_below(random, IDS - start + 1);
    for (bool in = false; start < end; start++) {
        in ^= !random_below(random, run);
        naive->has[start] = in;
    }
    return view_of(naive);
}

static void require_relations(const ids_t *ids, naive_t *model, naive_t *other)
{
    bool meet = false, covers = true, equal = true;
    uint64_t size = 0;
    for (size_t i = 0; i < IDS; i++) {
        REQUIRE_EQUAL(weir_tree_set_has(ids_view(ids), model->base + i), model->has[i]);
        size += model->has[i];
        meet |= model->has[i] && other->has[i];
        covers &= model->has[i] || !other->has[i];
        equal &= model->has[i] == other->has[i];
    }
    REQUIRE(!ids->failed && set_is_sound(ids_view(ids)));
    REQUIRE_EQUAL(weir_tree_set_size(ids_view(ids)), size);
    REQUIRE_EQUAL(sets_meet(ids_view(ids), view_of(other)), meet);
    REQUIRE_EQUAL(set_covers(ids_view(ids), view_of(other)), covers);
    REQUIRE_EQUAL(sets_equal(ids_view(ids), view_of(other)), equal);
}

static void sets_match_the_model(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 1; round < 300; round++) {
        naive_t model = {.base = round % 2 ? id_of(63, UINT32_MAX, MOST_RANKS - IDS) : 0}, other;
        ids_t ids = {0};
        for (int step = 0; step < 30; step++) {
            weir_tree_set_t set = random_set(&other, model.base, &random);
            require_relations(&ids, &model, &other);
            uint64_t operation = random_below(&random, 4);
            (void (*[])(ids_t *, weir_tree_set_t)){ids_add, ids_pile, ids_remove,
                                                   ids_assign}[operation](&ids, set);
            if (operation == 1)
                ids_settle(&ids);
            for (size_t i = 0; i < IDS; i++)
                model.has[i] = other.has[i] ? operation != 2 : model.has[i] && operation != 3;
            require_relations(&ids, &model, &other);
        }
        ids_free(&ids);
    }
}

static void random_bundle(bundle_t *bundle, uint64_t *random)
{
    for (uint64_t left = 1 + random_below(random, 4); left > 0; left--) {
        naive_t naive;
        weir_tree_set_t from = random_set(&naive, random_next(random) >> 2, random);
        packet_t *packet =
            packet_make((uint32_t)random_next(random), from, random_below(random, 20));
        REQUIRE(packet && (uintptr_t)packet->data % 16 == 0 && sets_equal(packet->from, from));
        packet->exit = (uint8_t)random_next(random);
        packet->weight = random_next(random) >> random_below(random, 64);
        for (size_t i = 0; i < packet->size; i++)
            ((uint8_t *)packet->data)[i] = (uint8_t)random_next(random);
        REQUIRE_OK(bundle_add(bundle, packet));
    }
}

/* An allocation of just the size, so that a sanitizer sees any read beyond it. */
static weir_bytes_t damaged_copy(const weir_buffer_t *bytes, bool cut, uint64_t *random)
{
    REQUIRE(bytes->data && bytes->size > 1);
    size_t size = cut ? 1 + random_below(random, bytes->size - 1) : bytes->size;
    uint8_t *copy = malloc(size);
    REQUIRE(copy);
    memcpy(copy, bytes->data, size);
    if (!cut)
        copy[random_below(random, size)] = (uint8_t)random_next(random);
    return (weir_bytes_t){copy, size};
}

static void packets_survive_the_wire_and_damage_is_noticed(void **state)
{
    (void)state;
    ids_t scratch = {0};
    for (uint64_t round = 0, random = 2; round < 3000; round++) {
        bundle_t sent = {0}, got = {0};
        weir_buffer_t wire = {0};
        random_bundle(&sent, &random);
        bundle_encode(&sent, &wire);
        weir_cursor_t in = weir_cursor(wire.data, wire.size);
        bundle_decode(&in, &scratch, &got);
        REQUIRE(!in.failed && in.left == 0 && got.count == sent.count);
        for (size_t i = 0; i < got.count; i++) {
            const packet_t *a = sent.items[i], *b = got.items[i];
            REQUIRE(a->tag == b->tag && a->exit == b->exit && a->weight == b->weight);
            REQUIRE(sets_equal(a->from, b->from) && bytes_equal(packet_bytes(a), packet_bytes(b)));
        }
        weir_bytes_t damaged = damaged_copy(&wire, round % 2, &random);
        in = weir_cursor(damaged.data, damaged.size);
        bundle_decode(&in, &scratch, &got);
        REQUIRE(in.failed || damaged.size == wire.size);
        for (size_t i = 0; i < got.count; i++)
            REQUIRE(set_is_sound(got.items[i]->from));
        free((void *)damaged.data);
        weir_buffer_free(&wire);
        bundle_free(&sent);
        bundle_free(&got);
    }
    ids_free(&scratch);
}

static void parts_read_back_and_damaged_ones_stay_in_bounds(void **state)
{
    (void)state;
    for (uint64_t round = 0, random = 3; round < 3000; round++) {
        bundle_t sent = {0};
        weir_buffer_t run = {0};
        random_bundle(&sent, &random);
        for (size_t i = 0; i < sent.count; i++) {
            part_t part = {sent.items[i]->from, packet_bytes(sent.items[i]), 1};
            part_write(&part, weir_buffer_extend(&run, part_size(&part)));
        }
        weir_tree_part_t part;
        weir_bytes_t rest = buffer_contents(&run);
        for (size_t i = 0; i < sent.count; i++)
            REQUIRE(weir_tree_next_part(&rest, &part) &&
                    sets_equal(part.from, sent.items[i]->from) &&
                    bytes_equal(part.data, packet_bytes(sent.items[i])));
        REQUIRE(rest.size == 0 && !weir_tree_next_part(&rest, &part));
        REQUIRE(!weir_tree_next_part(&(weir_bytes_t){run.data + 1, run.size - 1}, &part));

        weir_bytes_t damaged = damaged_copy(&run, round % 2, &random);
        for (rest = damaged; weir_tree_next_part(&rest, &part);) {
            size_t offset = (size_t)((const char *)part.data.data - (const char *)damaged.data);
            REQUIRE(set_is_sound(part.from) && offset + part.data.size <= damaged.size);
        }
        free((void *)damaged.data);
        weir_buffer_free(&run);
        bundle_free(&sent);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sets_match_the_model),
        TEST(packets_survive_the_wire_and_damage_is_noticed),
        TEST(parts_read_back_and_damaged_ones_stay_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
