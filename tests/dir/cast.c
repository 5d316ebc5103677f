#include "dir/cast.h"

#include <inttypes.h>

weir_bytes_t text(const char *words)
{
    return (weir_bytes_t){words, strlen(words)};
}

bool holds(const weir_dir_entry_t *entry, const char *metadata)
{
    return entry && entry->metadata.size == strlen(metadata) &&
           memcmp(entry->metadata.data, metadata, entry->metadata.size) == 0;
}

weir_contact_t contact_for(const char *name)
{
    weir_contact_t contact = {0};
    snprintf(contact.address, sizeof contact.address, "address of %s", name);
    memset(&contact.secret, name[0], sizeof contact.secret);
    return contact;
}

static weir_dir_t *open_as(role_t role)
{
    weir_dir_options_t options = WEIR_DIR_OPTIONS_INIT;
    options.lease = role.lease;
    options.host = role.host;
    options.listen = "127.0.0.1";
    weir_dir_t *dir;
    REQUIRE_OK(weir_dir_open(&dir, role.location, &options));
    return dir;
}

weir_dir_t *open_client(const char *location, double lease)
{
    return open_as((role_t){location, .lease = lease});
}

weir_dir_t *open_host(const char *location, double lease)
{
    return open_as((role_t){location, lease, .host = true});
}

void require_metadata(weir_dir_t *dir, const char *path, const char *metadata)
{
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_fetch(dir, path, &entry));
    REQUIRE(holds(entry, metadata));
    weir_dir_entry_release(entry);
}

size_t member_count(weir_dir_t *dir, const char *path)
{
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_fetch(dir, path, &entry));
    size_t count = entry->member_count;
    weir_dir_entry_release(entry);
    return count;
}

uint64_t epoch_of(weir_dir_t *dir, const char *path)
{
    const weir_dir_entry_t *entry;
    REQUIRE_OK(weir_dir_fetch(dir, path, &entry));
    uint64_t epoch = entry->epoch;
    weir_dir_entry_release(entry);
    return epoch;
}

static void tell_whether(bool truth)
{
    tell_parent("%s", truth ? "yes" : "no");
}

static void obey(weir_dir_t *dir, weir_dir_lease_t **lease, const char *line)
{
    char path[64];
    char name[64];
    if (sscanf(line, "join %63s %63s", path, name) == 2) {
        weir_contact_t contact = contact_for(name);
        REQUIRE_OK(weir_dir_join(dir, path, name, &contact, text(name), lease));
        tell_parent("%" PRIu64, weir_dir_lease_incarnation(*lease));
    } else if (sscanf(line, "create %63s", path) == 1) {
        tell_parent("%s", weir_status_name(weir_dir_create(dir, path, text(path), NULL)));
    } else if (strcmp(line, "hosting") == 0) {
        tell_whether(weir_dir_hosting(dir));
    } else if (strcmp(line, "valid") == 0) {
        tell_whether(weir_dir_lease_valid(*lease));
    } else if (strcmp(line, "lost") == 0) {
        tell_whether(weir_dir_lease_lost(*lease));
    } else {
        if (strcmp(line, "leave") == 0)
            REQUIRE_OK(weir_dir_leave(*lease));
        tell_parent("ok");
    }
}

static void act(void *argument)
{
    const role_t *role = argument;
    if (role->other_node)
        setenv("SHIM_OTHER_NODE", "1", 1);
    weir_dir_t *dir = NULL;
    weir_dir_lease_t *lease = NULL;
    for (const char *line; (line = parent_line()) && strcmp(line, "close") != 0;) {
        if (!dir)
            dir = open_as(*role);
        obey(dir, &lease, line);
    }
    weir_dir_close(dir);
    tell_parent("ok");
}

child_t spawn_actor(role_t role)
{
    return spawn(act, &role);
}

const char *order(const child_t *actor, const char *line)
{
    tell_child(actor, "%s", line);
    const char *answer = next_line(actor);
    if (!answer)
        fail_msg("the actor ended at '%s'", line);
    return answer;
}

bool agrees(const child_t *actor, const char *question)
{
    return strcmp(order(actor, question), "yes") == 0;
}

void sight(const weir_dir_entry_t *entry, void *sightings)
{
    sightings_t *seen = sightings;
    if (entry && entry->epoch <= seen->highest)
        seen->disordered = true;
    seen->highest = entry ? entry->epoch : seen->highest;
    seen->members = entry ? entry->member_count : 0;
    seen->epoch = entry ? entry->epoch : 0;
    seen->calls++;
}
