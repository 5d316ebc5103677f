/* A loan is a second mapping of the shared pages that a step lies in. If it is still held when the
 * step ends, private pages with the same bytes take its place, at the same address. */
#include "array/loan.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "array/box.h"
#include "array/reader.h"

/* Below this, a copy costs less than a mapping. */
#define SMALLEST_MAPPED (256 * KIB)

struct weir_loan {
    atomic_int holders; /* the caller; and the reader, while `pages` are shared */
    char *pages;
    char *
        spare; /* as many private pages, untouched, so that a recall cannot fail for want of them */
    size_t size;
    weir_loan_t *next;
};

void weir_loan_release(weir_loan_t *loan)
{
    if (!loan || atomic_fetch_sub(&loan->holders, 1) > 1)
        return;
    munmap(loan->pages, loan->size);
    if (loan->spare)
        munmap(loan->spare, loan->size);
    free(loan);
}

void loans_recall(weir_loan_t **first)
{
    for (weir_loan_t *loan; (loan = *first);) {
        *first = loan->next;
        if (atomic_load(&loan->holders) > 1) {
            memcpy(loan->spare, loan->pages, loan->size);
            if (mremap(loan->spare, loan->size, loan->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                       loan->pages) != MAP_FAILED)
                loan->spare = NULL;
            else /* a fault is better than a later step's values */
                mprotect(loan->pages, loan->size, PROT_NONE);
        }
        weir_loan_release(loan);
    }
}

static weir_status_t make_loan(weir_reader_t *reader, const char *borrowed, size_t bytes,
                               const void **data, weir_loan_t *loan)
{
    size_t skip = (uintptr_t)borrowed % (size_t)getpagesize();
    loan->size = MAX(skip + bytes, 1);
    char *spare =
        mmap(NULL, loan->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (spare == MAP_FAILED)
        return fail_memory();
    /* With an old size of 0 this maps the pages again, and fails unless they are shared. */
    char *again = bytes < SMALLEST_MAPPED
                      ? MAP_FAILED
                      : mremap((char *)borrowed - skip, 0, loan->size, MREMAP_MAYMOVE);
    if (again == MAP_FAILED) {
        if (bytes > 0)
            memcpy(spare + skip, borrowed, bytes);
        *loan = (weir_loan_t){1, spare, NULL, loan->size, NULL};
    } else {
        *loan = (weir_loan_t){2, again, spare, loan->size, reader->loans};
        reader->loans = loan;
    }
    *data = loan->pages + skip;
    return WEIR_OK;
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
    weir_loan_t *loan = malloc(sizeof *loan);
    weir_status_t status =
        loan ? make_loan(reader, borrowed, count * weir_type_size(type), data, loan)
             : fail_memory();
    if (status == WEIR_OK)
        *result = loan;
    else
        free(loan);
    return status;
}
