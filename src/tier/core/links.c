/* What a program's path leads to. A link works for any program, so a path that is wrongly taken for
 * unmanaged costs speed, and no data. */
#include "tier/core/core.h"

enum { UNKNOWN, OUTSIDE, INSIDE, ABOVE };
static _Atomic int working_folder;

bool client_starts_managed(const char *path)
{
    for (int i = 0; i < client.settings->folder_count; i++)
        if (is_under(path, client.settings->folders[i].typed))
            return true;
    return node_folder(&client, path);
}

void client_changed_folder(void)
{
    working_folder = UNKNOWN;
}

bool client_may_manage(int at, const char *path)
{
    if (*path == '/')
        return client_starts_managed(path);
    if (at != AT_FDCWD || strstr(path, "../"))
        return true;
    if (working_folder == OUTSIDE || working_folder == INSIDE)
        return working_folder == INSIDE;
    path_t here;
    if (!getcwd(here.s, sizeof here.s))
        return false;
    const char *base = here.s[1] ? here.s : "";
    int place = client_starts_managed(here.s) ? INSIDE : OUTSIDE;
    for (int i = 0; place == OUTSIDE && i < client.settings->folder_count; i++)
        if (is_under(client.settings->folders[i].real, base) ||
            is_under(client.settings->folders[i].typed, base))
            place = ABOVE;
    working_folder = place;
    return client_starts_managed(path_of("%s/%s", base, path + (strncmp(path, "./", 2) ? 0 : 2)).s);
}

static bool touch(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    close_quietly(fd);
    return fd >= 0 || errno == EEXIST;
}

/* Asks the node that holds a file to put it on the slow tier, and waits while its draft grows. */
static bool recall(int at, const char *path, link_t link)
{
    path_t whole = path_resolve(at, path);
    const char *folder = node_folder(&client, whole.s);
    path_t request =
        path_of("%s/" OWN_PREFIX "/%s/" ID, folder ? folder : client.settings->folders[0].real,
                link.node, link.id);
    bool asked = touch(request.s);
    touch(path_of("%s/calls/%s", client.state, link.node).s);
    client.live->calls++;
    struct stat draft;
    off_t size = -1;
    for (double since = tier_now(); link_read(&client, at, path).id == link.id;) {
        if (stat(draft_path(whole.s, link.id).s, &draft) == 0 && draft.st_size != size) {
            size = draft.st_size;
            since = tier_now();
        }
        if (client.settings->timeout >= 0 && tier_now() - since > client.settings->timeout) {
            dprintf(2,
                    "weir: %s is on a tier of node %s, which does not answer; "
                    "run `weir tier serve` there\n",
                    whole.s, link.node);
            errno = EIO;
            return false;
        }
        tier_sleep(asked ? 0.01 : 0.2);
        asked = asked || touch(request.s);
    }
    return true;
}

link_t take_link(int at, const char *path, record_t *record)
{
    for (;;) {
        link_t link = link_read(&client, at, path);
        /* Anyone can make a link that looks like ours. One that leads to no tier stays a link. */
        if (link.kind == LINK_OWN && link.tier < 0)
            return (link_t){.tier = -1};
        if (link.kind == LINK_NONE || (link.kind == LINK_FOREIGN && !recall(at, path, link)))
            return link;
        if (link.kind == LINK_FOREIGN)
            continue;
        slot_lock(&client, link.id);
        link_t again = link_read(&client, at, path);
        if (again.tier >= 0 && again.id == link.id) {
            record_meet(&client, link.id, path_resolve(at, path).s, record);
            return again;
        }
        slot_unlock(&client, link.id);
    }
}

void drop_link(link_t link)
{
    if (link.kind == LINK_OWN)
        slot_unlock(&client, link.id);
}

int client_holds(int at, const char *path)
{
    record_t record;
    link_t link = take_link(at, path, &record);
    if (link.kind == LINK_OWN)
        slot_of(&client, link.id)->looked = tier_now();
    drop_link(link);
    return link.kind == LINK_FOREIGN ? -1 : link.kind == LINK_OWN;
}

bool client_reach(int at, const char *path)
{
    int error = errno;
    path_t here = path_of("%s", path), target;
    for (int hops = 0; hops < MAXSYMLINKS; hops++) {
        ssize_t length = readlinkat(at, here.s, target.s, sizeof target.s - 1);
        if (length <= 0)
            break;
        target.s[length] = '\0';
        link_t link = link_parse(&client, target.s);
        if (link.kind == LINK_FOREIGN)
            return recall(at, here.s, link);
        here = path_of("%s%s", *target.s == '/' ? "" : folder_of(here.s).s, target.s);
    }
    errno = error;
    return false;
}

bool client_drain(int at, const char *path)
{
    record_t record;
    link_t link = take_link(at, path, &record);
    bool drained = link.kind == LINK_OWN ? move_now(&client, link.id, SLOW) : !link.kind;
    drop_link(link);
    if (link.kind == LINK_OWN && drained)
        client_release_all(link.id);
    return drained;
}
