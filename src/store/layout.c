#include "store/layout.h"

enum { LAYOUT_MAGIC = 0x4c4f4f50 /* "POOL" */, LAYOUT_VERSION = 1 };
enum { SETTLED = 1, WANTED = 2, DEAD = 4 };

void layout_of_sole_member(layout_t *layout)
{
    layout->identity = layout->replicas = 1;
    layout->epoch = SOLE_EPOCH;
    layout->count = 1;
    layout->members[0] = (placed_t){SOLE_MEMBER, .settled = true, .wanted = true};
}

void pool_layout_encode(const layout_t *layout, weir_buffer_t *out)
{
    weir_buffer_u32(out, LAYOUT_MAGIC);
    weir_buffer_u8(out, LAYOUT_VERSION);
    weir_buffer_u64(out, layout->identity);
    weir_buffer_u32(out, layout->epoch);
    weir_buffer_u32(out, layout->replicas);
    weir_buffer_varint(out, layout->count);
    for (size_t i = 0; i < layout->count; i++) {
        const placed_t *member = &layout->members[i];
        weir_buffer_u64(out, member->id);
        weir_buffer_varint(out, member->seat);
        weir_buffer_u8(out, (uint8_t)(member->settled * SETTLED | member->wanted * WANTED |
                                      member->dead * DEAD));
    }
}

weir_status_t pool_layout_decode(layout_t *layout, weir_bytes_t bytes)
{
    layout->identity = layout->epoch = layout->replicas = 0;
    layout->count = 0;
    if (bytes.size == 0)
        return WEIR_OK;
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    if (weir_cursor_u32(&in) != LAYOUT_MAGIC)
        return fail(WEIR_INVALID, "that entry of the directory is not a pool");
    if (weir_cursor_u8(&in) != LAYOUT_VERSION)
        return fail(WEIR_UNSUPPORTED, "it was made by a later version of Weir");
    layout->identity = weir_cursor_u64(&in);
    layout->epoch = weir_cursor_u32(&in);
    layout->replicas = weir_cursor_u32(&in);
    size_t count = weir_cursor_count(&in, sizeof(uint64_t));
    bool sound = count <= LAYOUT_MEMBERS_MAX && layout->replicas > 0;
    size_t settled = 0;
    size_t wanted = 0;
    for (size_t i = 0; sound && i < count; i++) {
        uint64_t id = weir_cursor_u64(&in);
        uint64_t seat = weir_cursor_varint(&in);
        uint8_t flags = weir_cursor_u8(&in);
        layout->members[i] =
            (placed_t){id, (uint16_t)seat, flags & SETTLED, flags & WANTED, flags & DEAD};
        settled += layout->members[i].settled;
        wanted += layout->members[i].wanted;
        sound = seat < WEIR_SEATS && settled <= WEIR_SEATS && wanted <= WEIR_SEATS;
    }
    if (!sound || in.failed)
        return fail(WEIR_CORRUPT, "its layout in the directory is damaged");
    layout->count = count;
    return WEIR_OK;
}

int layout_find(const layout_t *layout, uint64_t id)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->members[i].id == id && !layout->members[i].dead)
            return (int)i;
    return -1;
}

bool layout_is_moving(const layout_t *layout)
{
    bool differs = false;
    bool has_heir = false;
    for (size_t i = 0; i < layout->count; i++) {
        differs |= layout->members[i].settled != layout->members[i].wanted;
        has_heir |= layout->members[i].wanted;
    }
    return differs && has_heir;
}

void layout_describe(const placed_t *member, weir_member_t *description)
{
    description->seat = member->seat;
    description->joining = member->wanted && !member->settled;
    description->leaving = !member->wanted;
}

/* ---- Placement ---- */

/* Rendezvous hashing: a shard goes to the seats that score highest for it, so one more or one less
 * changes no other's rank. The mixer is SplitMix64's. */
static uint64_t score(unsigned shard, unsigned seat)
{
    if (shard == HASHED_SHARDS + seat)
        return UINT64_MAX;
    uint64_t x = ((uint64_t)shard * WEIR_SEATS + seat + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static bool is_settled(const placed_t *member)
{
    return member->settled;
}

static bool is_settled_and_alive(const placed_t *member)
{
    return member->settled && !member->dead;
}

static bool is_wanted(const placed_t *member)
{
    return member->wanted;
}

static size_t rank(const layout_t *layout, unsigned shard, bool (*counts)(const placed_t *),
                   size_t most, uint16_t *members)
{
    uint64_t scores[WEIR_SEATS];
    size_t count = 0;
    for (size_t i = 0; i < layout->count; i++) {
        if (!counts(&layout->members[i]))
            continue;
        uint64_t own = score(shard, layout->members[i].seat);
        size_t at = count < most ? count++ : count;
        for (; at > 0 && scores[at - 1] < own; at--) {
            if (at < most) {
                scores[at] = scores[at - 1];
                members[at] = members[at - 1];
            }
        }
        if (at < most) {
            scores[at] = own;
            members[at] = (uint16_t)i;
        }
    }
    return count;
}

size_t layout_holders(const layout_t *layout, unsigned shard, uint16_t *members, bool *orphaned)
{
    size_t placed = rank(layout, shard, is_settled, MIN(layout->replicas, WEIR_SEATS), members);
    size_t alive = 0;
    for (size_t i = 0; i < placed; i++)
        if (!layout->members[members[i]].dead)
            members[alive++] = members[i];
    *orphaned = alive == 0;
    return alive > 0 ? alive : rank(layout, shard, is_settled_and_alive, 1, members);
}

size_t layout_heirs(const layout_t *layout, unsigned shard, uint16_t *members)
{
    return rank(layout, shard, is_wanted, MIN(layout->replicas, WEIR_SEATS), members);
}

int layout_primary(const layout_t *layout, unsigned shard)
{
    uint16_t first;
    return rank(layout, shard, is_settled_and_alive, 1, &first) > 0 ? first : -1;
}

/* Counts down how many may still outscore the member before rank() would leave it out of the heirs,
 * the holders, and the one that takes an orphan. In a large pool the first few nearly always do. */
bool layout_involves(const layout_t *layout, unsigned shard, size_t position)
{
    const placed_t *member = &layout->members[position];
    uint64_t own = score(shard, member->seat);
    int64_t as_heir = is_wanted(member) ? layout->replicas : 0;
    int64_t as_holder = is_settled_and_alive(member) ? layout->replicas : 0;
    int64_t as_survivor = is_settled_and_alive(member);
    for (size_t i = 0; i < layout->count; i++) {
        const placed_t *rival = &layout->members[i];
        uint64_t other = score(shard, rival->seat);
        int ahead = i < position ? other >= own : other > own;
        as_heir -= ahead & is_wanted(rival);
        as_holder -= ahead & is_settled(rival);
        as_survivor -= ahead & is_settled_and_alive(rival);
        if (MAX(as_heir, MAX(as_holder, as_survivor)) <= 0)
            return false;
    }
    return true;
}

/* ---- Succession ---- */

/* A dead member keeps its place for as long as shards are placed by it. */
static void forget_the_dead(layout_t *layout)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (!layout->members[i].dead || layout->members[i].settled)
            layout->members[kept++] = layout->members[i];
    layout->count = kept;
}

/* Members and applicants are in much the same order, so here and in is_listed() each search starts
 * where the last one ended. */
static bool has_applied(const applicant_t *applicants, size_t count, uint64_t id, size_t *at)
{
    for (size_t i = 0; i < count; i++, *at = (*at + 1) % count)
        if (applicants[*at].id == id)
            return true;
    return false;
}

static bool is_listed(const layout_t *layout, uint64_t id, size_t *at)
{
    for (size_t i = 0; i < layout->count; i++, *at = (*at + 1) % layout->count)
        if (layout->members[*at].id == id)
            return true;
    return false;
}

bool layout_bury(layout_t *layout, const applicant_t *applicants, size_t count)
{
    bool changed = false;
    size_t at = 0;
    for (size_t i = 0; i < layout->count; i++) {
        placed_t *member = &layout->members[i];
        bool absent = !member->dead && !has_applied(applicants, count, member->id, &at);
        member->dead |= absent;
        member->wanted &= !absent;
        changed |= absent;
    }
    forget_the_dead(layout);
    return changed;
}

static bool any_member(const layout_t *layout, bool (*is)(const placed_t *))
{
    for (size_t i = 0; i < layout->count; i++)
        if (is(&layout->members[i]))
            return true;
    return false;
}

/* The seat that the applicant can have, or WEIR_SEATS. */
static int seat_for(const layout_t *layout, const applicant_t *applicant)
{
    bool taken[WEIR_SEATS] = {false};
    for (size_t i = 0; i < layout->count; i++)
        taken[layout->members[i].seat] |= layout->members[i].wanted;
    if (applicant->seat != WEIR_ANY_SEAT)
        return taken[applicant->seat] ? WEIR_SEATS : applicant->seat;
    int seat = 0;
    while (seat < WEIR_SEATS && taken[seat])
        seat++;
    return seat;
}

static bool replicas_are_fixed(const layout_t *layout)
{
    return any_member(layout, is_settled_and_alive) || any_member(layout, is_wanted);
}

weir_status_t layout_check_applicant(const layout_t *layout, const applicant_t *applicant)
{
    if (applicant->replicas && applicant->replicas != layout->replicas &&
        replicas_are_fixed(layout))
        return layout->replicas == WEIR_EVERY_MEMBER
                   ? fail(WEIR_INVALID, "it has a replica on every member; ask for the same")
                   : fail(WEIR_INVALID, "it has %u replica%s; ask for the same", layout->replicas,
                          layout->replicas == 1 ? "" : "s");
    if (seat_for(layout, applicant) < WEIR_SEATS && layout->count < LAYOUT_MEMBERS_MAX)
        return WEIR_OK;
    return applicant->seat == WEIR_ANY_SEAT
               ? fail(WEIR_BUSY, "it has %d members, which is the limit", WEIR_SEATS)
               : fail(WEIR_BUSY, "another member has seat %d", applicant->seat);
}

static bool add(layout_t *layout, const applicant_t *applicant)
{
    if (layout_check_applicant(layout, applicant) != WEIR_OK)
        return false;
    if (!replicas_are_fixed(layout))
        layout->replicas = MAX(applicant->replicas, 1);
    uint16_t seat = (uint16_t)seat_for(layout, applicant);
    layout->members[layout->count++] = (placed_t){applicant->id, seat, .wanted = true};
    return true;
}

static void place_by_the_wanted(layout_t *layout)
{
    for (size_t i = 0; i < layout->count; i++)
        layout->members[i].settled = layout->members[i].wanted;
    forget_the_dead(layout);
}

bool layout_admit(layout_t *layout, const applicant_t *applicants, size_t count, uint64_t identity)
{
    bool afresh = !any_member(layout, is_settled_and_alive);
    if (afresh)
        place_by_the_wanted(layout);
    bool changed = false;
    size_t at = 0;
    /* Those that ask for a seat go first, so that it is not given away. */
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; i < count; i++)
            if ((applicants[i].seat == WEIR_ANY_SEAT) == (round == 1) &&
                !is_listed(layout, applicants[i].id, &at))
                changed |= add(layout, &applicants[i]);
    if (!afresh || !any_member(layout, is_wanted))
        return changed;
    place_by_the_wanted(layout);
    layout->identity = identity;
    return true;
}

bool layout_settle(layout_t *layout)
{
    if (!layout_is_moving(layout))
        return false;
    place_by_the_wanted(layout);
    return true;
}
