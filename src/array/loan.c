/* A loan is a second mapping of the shared pages that a step lies in. If it is still held when the
 * step ends, private pages with the same bytes take its place, at the same address. A loan of
 * memory that is not shared is a copy from the start. */
#include "array/loan.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "array/box.h"
#include "array/reader.h"
#include "array/writer.h"

/* Below this, a copy costs less than a mapping. */
#define SMALLEST_MAPPED (256 * KIB)
/* What one page table maps, with pages of 4 KiB. */
#define TABLE_SPAN (2 * MIB)

struct weir_loan {
    atomic_int holders; /* the caller; and the reader or writer, until the recall */
    char *origin, *pages;
    /* While `pages` are shared: as many private ones, untouched, so that a recall cannot fail for
     * want of them. */
    char *spare;
    size_t skip, size; /* the elements lie from `skip` to `size` */
    bool has_tables;   /* the origin's page tables */
    weir_loan_t *next;
};

/* NULL on failure. UCX 1.13 replaces the C library's mremap() with one that has no `to`. */
static char *remap(char *from, size_t old_size, size_t size, int flags, char *to)
{
    long result = syscall(SYS_mremap, from, old_size, size, MREMAP_MAYMOVE | flags, to);
    return result == -1 ? NULL : (char *)result; /* NOLINT(performance-no-int-to-ptr) */
}

void weir_loan_release(weir_loan_t *loan)
{
    if (!loan || atomic_fetch_sub(&loan->holders, 1) > 1)
        return;
    munmap(loan->pages, loan->size);
    if (loan->spare)
        munmap(loan->spare, loan->size);
    free(loan);
}

static void unshare_pages(weir_loan_t *loan)
{
    bool is_wanted = atomic_load(&loan->holders) > 1;
    if (is_wanted)
        memcpy(loan->spare, loan->pages, loan->size);
    if (loan->has_tables)
        remap(loan->pages, loan->size, loan->size, MREMAP_FIXED | MREMAP_DONTUNMAP, loan->origin);
    if (!is_wanted)
        return;
    /* Shared pages lose nothing by this, and an MPI that has registered them hears of it. */
    madvise(loan->pages, loan->size, MADV_DONTNEED);
    if (remap(loan->spare, loan->size, loan->size, MREMAP_FIXED, loan->pages))
        loan->spare = NULL;
    else /* a fault is better than a later step's values */
        mprotect(loan->pages, loan->size, PROT_NONE);
}

void loans_recall(weir_loan_t **first)
{
    for (weir_loan_t *loan; (loan = *first);) {
        *first = loan->next;
        if (loan->spare)
            unshare_pages(loan);
        else if (loan->size > loan->skip) /* a writer's copy */
            memcpy(loan->origin + loan->skip, loan->pages + loan->skip, loan->size - loan->skip);
        weir_loan_release(loan);
    }
}

/* Faulting a new mapping in costs more than filling it. So since Linux 5.13 the loan takes the
 * origin's page tables, and gives them back at the recall. The origin stays usable meanwhile. */
static char *map_again(weir_loan_t *loan)
{
    /* With an old size of 0 this maps the pages again, and fails unless they are shared. */
    char *gap = remap(loan->origin, 0, loan->size + TABLE_SPAN, 0, NULL);
    if (!gap)
        return NULL;
    munmap(gap, loan->size + TABLE_SPAN);
    /* Tables move whole, and not an entry at a time, between addresses that are aligned alike. */
    char *hint = gap + ((uintptr_t)loan->origin - (uintptr_t)gap) % TABLE_SPAN;
    char *warm = remap(loan->origin, loan->size, loan->size, MREMAP_DONTUNMAP, hint);
    loan->has_tables = warm != NULL;
    return warm ? warm : remap(loan->origin, 0, loan->size, 0, NULL);
}

/* NULL for want of memory. What will need a recall joins the list. */
static weir_loan_t *lend(char *data, size_t bytes, bool to_fill, weir_loan_t **list)
{
    size_t skip = bytes ? (uintptr_t)data % (size_t)getpagesize() : BLOCK_ALIGNMENT;
    size_t size = skip + bytes;
    weir_loan_t *loan = malloc(sizeof *loan);
    char *own = loan ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                     : MAP_FAILED;
    if (own == MAP_FAILED) {
        free(loan);
        return NULL;
    }
    *loan = (weir_loan_t){1, bytes ? data - skip : NULL, own, .skip = skip, .size = size};
    if (bytes >= SMALLEST_MAPPED)
        madvise(own, size, MADV_HUGEPAGE);
    char *again = bytes >= SMALLEST_MAPPED ? map_again(loan) : NULL;
    if (again) {
        loan->pages = again;
        loan->spare = own;
    } else if (!to_fill) {
        memcpy(own + skip, bytes ? data : "", bytes);
        return loan;
    }
    loan->holders++;
    loan->next = *list;
    return *list = loan;
}

weir_status_t weir_borrow_lasting(weir_reader_t *reader, const char *name, weir_type_t type,
                                  const weir_box_t *box, const void **data, weir_loan_t **result)
{
    if (!data || !result)
        return fail(WEIR_INVALID, "weir_borrow_lasting() needs places for the data and the loan");
    *data = *result = NULL;
    const weir_variable_t *variable;
    const void *borrowed;
    TRY(weir_borrow(reader, name, type, box, &borrowed));
    TRY(weir_find_variable(reader, name, &variable));
    uint64_t count = box && variable->ndim ? box_volume(variable->ndim, box->count)
                                           : variable->bytes / weir_type_size(variable->type);
    *result = lend((char *)borrowed, count * weir_type_size(type), false, &reader->loans);
    if (!*result)
        return fail_memory();
    *data = (*result)->pages + (*result)->skip;
    return WEIR_OK;
}

weir_status_t weir_reserve_lasting(weir_writer_t *writer, const char *name, weir_type_t type,
                                   const weir_box_t *box, void **data, weir_loan_t **result)
{
    if (!data || !result)
        return fail(WEIR_INVALID, "weir_reserve_lasting() needs places for the data and the loan");
    *data = *result = NULL;
    void *reserved;
    TRY(weir_reserve(writer, name, type, box, &reserved));
    uint64_t count = box ? box_volume(box->ndim, box->count) : 1;
    *result = lend(reserved, count * weir_type_size(type), true, &writer->loans);
    if (!*result)
        return failure_keep(&writer->spoiled, fail_memory());
    *data = (*result)->pages + (*result)->skip;
    return WEIR_OK;
}
