#include "post.h"
#include "link.h"

enum { KIND, SUBJECT, NUMBER, NOTICE_SIZE };

static outbox_t notices;

static size_t weight_of(const letter_t *letter)
{
    const size_t for_a_request = 1024;
    return (size_t)letter->count * sizeof(double) + for_a_request;
}

letter_t *letter_create(int count)
{
    letter_t *letter = malloc(sizeof *letter + (size_t)count * sizeof(double));
    if (letter)
        *letter = (letter_t){NULL, MPI_REQUEST_NULL, count};
    return letter;
}

void outbox_send(outbox_t *outbox, letter_t *letter, int rank, int tag)
{
    MPI_Issend(letter->values, letter->count, MPI_DOUBLE, rank, tag, driver.comm, &letter->request);
    *(outbox->first ? &outbox->last->next : &outbox->first) = letter;
    outbox->last = letter;
    outbox->weight += weight_of(letter);
}

bool outbox_settle(outbox_t *outbox)
{
    for (letter_t *letter; (letter = outbox->first); free(letter)) {
        int done;
        MPI_Test(&letter->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return false;
        outbox->first = letter->next;
        outbox->weight -= weight_of(letter);
    }
    return true;
}

void notice_send(int rank, notice_t notice, int subject, double number)
{
    letter_t *letter = must(letter_create(NOTICE_SIZE));
    letter->values[KIND] = notice;
    letter->values[SUBJECT] = subject;
    letter->values[NUMBER] = number;
    outbox_send(&notices, letter, rank, NOTICE_TAG);
}

static void act_on(int sender, notice_t notice, int subject, double number)
{
    if (notice == NOTICE_RUN_DONE)
        driver.teams[subject].runs = (uint64_t)number;
    else if (notice == NOTICE_TEAM_OVER)
        driver.teams[subject].over = true;
    else if (notice == NOTICE_LINK_CLOSED)
        links_note_end(sender, subject, number);
    else if (!driver.casualty)
        driver.casualty = driver.workflow->modules[subject];
}

bool notices_serve(void)
{
    for (;;) {
        int found;
        MPI_Message message;
        MPI_Status status;
        double values[NOTICE_SIZE];
        MPI_Improbe(MPI_ANY_SOURCE, NOTICE_TAG, driver.comm, &found, &message, &status);
        if (!found)
            return outbox_settle(&notices);
        MPI_Mrecv(values, NOTICE_SIZE, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
        act_on(status.MPI_SOURCE, (notice_t)values[KIND], (int)values[SUBJECT], values[NUMBER]);
    }
}
