/* Loans that may outlast their step. */
#ifndef WEIR_ARRAY_LOAN_H
#define WEIR_ARRAY_LOAN_H

#include <weir/array.h>

/* Before the engine takes a step's memory back: puts what was filled in its place, gives the loans
 * in this list that are still wanted memory of their own, and empties the list. */
void loans_recall(weir_loan_t **first);

#endif
