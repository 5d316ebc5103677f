#include "array/engine/file/node.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "array/engine/file/pulse.h"

typedef struct member {
    uint64_t node;
    int rank;
} member_t;

/* The same for ranks that can reach each other's descriptors. */
static uint64_t node_here(void)
{
    struct {
        place_t place;
        char host[4 * HOST_NAME_MAX];
    } node = {.place = place_here()};
    gethostname(node.host, sizeof node.host);
    return kernel_checksum(&node, sizeof node);
}

static int compare_members(const void *a, const void *b)
{
    const member_t *first = a;
    const member_t *second = b;
    if (first->node != second->node)
        return first->node > second->node ? 1 : -1;
    return first->rank - second->rank;
}

/* Fills in each rank's seat_t, given the ranks in order of their nodes. */
static void seat_members(const member_t *members, int ranks, seat_t *seats)
{
    for (int first = 0, end = 0; first < ranks; first = end) {
        while (end < ranks && members[end].node == members[first].node)
            end++;
        for (int i = first; i < end; i++)
            seats[members[i].rank] = (seat_t){.position = i - first,
                                              .size = end - first,
                                              .previous = members[MAX(i - 1, first)].rank,
                                              .next = members[MIN(i + 1, end - 1)].rank};
    }
    int count = 0;
    for (int rank = 0; rank < ranks; rank++)
        seats[rank].index = seats[rank].position ? seats[seats[rank].previous].index : count++;
    for (int rank = 0; rank < ranks; rank++)
        seats[rank].count = count;
}

static weir_status_t seat_ranks(const gathered_t *nodes, int ranks, seat_t **seats)
{
    member_t *members = calloc((size_t)ranks, sizeof *members);
    if (!members || !(*seats = calloc((size_t)ranks, sizeof **seats))) {
        free(members);
        return fail_memory();
    }
    for (int rank = 0; rank < ranks; rank++)
        members[rank] = (member_t){*(const uint64_t *)nodes->parts[rank].data, rank};
    qsort(members, (size_t)ranks, sizeof *members, compare_members);
    seat_members(members, ranks, *seats);
    free(members);
    return WEIR_OK;
}

seat_t node_of_one(const group_t *group)
{
    return (seat_t){.index = group->rank, .count = group->ranks, .size = 1};
}

weir_status_t node_find_seat(const group_t *group, seat_t *seat)
{
    *seat = node_of_one(group);
    if (group->ranks == 1)
        return WEIR_OK;
    uint64_t node = node_here();
    gathered_t nodes = {0};
    seat_t *seats = NULL;
    weir_status_t status = group_gather(group, (weir_bytes_t){&node, sizeof node}, &nodes);
    if (status == WEIR_OK && group->rank == 0)
        (void)seat_ranks(&nodes, group->ranks, &seats); /* the scatter reports a lack of seats */
    if (status == WEIR_OK)
        status = group_scatter(group, seats, seat, sizeof *seat);
    free(seats);
    gathered_free(&nodes);
    return status;
}

/* How the other ranks of a node find its first one's memory. */
typedef struct pointer {
    char path[48];
    uint64_t device, inode;
} pointer_t;

static int make_memory(size_t size, pointer_t *pointer)
{
    /* The limit on files covers this memory too, and passing it raises a fatal signal. */
    struct rlimit limit;
    struct stat info;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return -1;
    int fd = memfd_create("weir-node", MFD_CLOEXEC);
    if (fd < 0)
        return -1;
    if (ftruncate(fd, (off_t)size) != 0 || fstat(fd, &info) != 0) {
        close(fd);
        return -1;
    }
    *pointer = (pointer_t){.device = info.st_dev, .inode = info.st_ino};
    snprintf(pointer->path, sizeof pointer->path, "/proc/%d/fd/%d", (int)getpid(), fd);
    return fd;
}

/* In a container, /proc may show other processes than getpid() means. */
static int find_memory(const pointer_t *pointer)
{
    struct stat info;
    bool is_right = stat(pointer->path, &info) == 0 && info.st_dev == pointer->device &&
                    info.st_ino == pointer->inode;
    return is_right ? open(pointer->path, O_RDWR | O_CLOEXEC) : -1;
}

static weir_status_t pass_pointer(const group_t *group, const seat_t *seat, pointer_t *pointer)
{
    if (seat->position > 0)
        TRY(group_receive(group, seat->previous, pointer, sizeof *pointer));
    if (seat->position + 1 < seat->size)
        TRY(group_send(group, seat->next, pointer, sizeof *pointer));
    return WEIR_OK;
}

weir_status_t node_share(const group_t *group, const seat_t *seat, size_t size, void **memory)
{
    pointer_t pointer = {0};
    int fd = seat->size > 1 && seat->position == 0 ? make_memory(size, &pointer) : -1;
    weir_status_t status = pass_pointer(group, seat, &pointer);
    if (status == WEIR_OK && seat->position > 0)
        fd = find_memory(&pointer);
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                   seat->size > 1 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (*memory == MAP_FAILED) {
        *memory = NULL;
        if (status == WEIR_OK)
            status = fail(WEIR_UNSUPPORTED, "cannot share memory with the node's other ranks");
    }
    status = group_agree(group, status);
    if (fd >= 0)
        close(fd);
    return status;
}
