#include <math.h>
#include <sys/param.h>

#include "link.h"

/* A transfer takes memory four times: in a boundary and a letter at each end. */
enum { MOST_ELEMENTS = 1 << 27 };

static link_t *links, *links_end;

/* The caller frees its spans. */
static overlap_t overlap_of(const weir_module_t *writer, const weir_module_t *reader)
{
    overlap_t overlap = {0};
    overlap.spans = must(calloc(writer->write_count + reader->read_count + 1, sizeof(struct span)));
    for (size_t w = 0, r = 0, found = 0; w < writer->write_count && r < reader->read_count;) {
        uint64_t first = MAX(writer->writes[w].first, reader->reads[r].first);
        uint64_t last = MIN(writer->writes[w].last, reader->reads[r].last);
        if (first <= last) {
            overlap.spans[found++] = (struct span){first, last - first + 1};
            overlap.count += last - first + 1;
        }
        if (writer->writes[w].last == last)
            w++;
        else
            r++;
    }
    return overlap;
}

/* A rank is in one team, so the two modules' places in theirs tell its links apart. */
static weir_status_t tag_for(int from, const team_t *team, int to, int *tag)
{
    int *most, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &most, &found);
    long long number = FIRST_LINK_TAG + (long long)from * (long long)team->module_count + to;
    *tag = (int)MIN(number, *most);
    return number <= *most
               ? WEIR_OK
               : weir_fail(WEIR_INVALID, "groups that share boundaries have too many modules for "
                                         "the tags of this MPI; split them");
}

static weir_status_t add_link(int place, const team_t *team, int partner_place)
{
    link_t link = {driver.team->modules[place], team->modules[partner_place], .run = 1};
    link.rank = team->first + driver.team_rank;
    link.out = overlap_of(link.module, link.partner);
    link.in = overlap_of(link.partner, link.module);
    if (link.out.count + link.in.count == 0 || link.module == link.partner ||
        driver.team_rank >= MIN(link.module->size, link.partner->size) ||
        team_place(team, link.partner) != partner_place) {
        free(link.out.spans);
        free(link.in.spans);
        return WEIR_OK;
    }
    size_t count = (size_t)(links_end - links);
    links = must(realloc(links, (count + 1) * sizeof *links));
    link_t *added = &links[count];
    links_end = added + 1;
    *added = link;
    if (MAX(link.in.count, link.out.count) > MOST_ELEMENTS)
        return weir_fail(WEIR_INVALID, "%s:%d: '%s' and '%s' share over %d elements one way",
                         driver.workflow->path, link.module->line, link.module->name,
                         link.partner->name, MOST_ELEMENTS);
    added->inbox = must(letter_create(LETTER_HEAD + (int)link.in.count));
    TRY(tag_for(place, team, partner_place, &added->out_tag));
    return tag_for(partner_place, driver.team, place, &added->in_tag);
}

weir_status_t links_open(void)
{
    for (int place = 0; place < (int)driver.team->module_count; place++) {
        const weir_module_t *module = driver.team->modules[place];
        if (module->read_count + module->write_count == 0 ||
            team_place(driver.team, module) != place)
            continue;
        for (const team_t *team = driver.teams; team < driver.teams + driver.team_count; team++)
            for (int other = 0; other < (int)team->module_count; other++)
                TRY(add_link(place, team, other));
    }
    return WEIR_OK;
}

void links_close(void)
{
    for (link_t *link = links; link != links_end; link++) {
        if (link->state == INBOX_FILLING)
            MPI_Wait(&link->inbox->request, MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker) */
        free(link->inbox);
        free(link->in.spans);
        free(link->out.spans);
    }
    free(links);
    links = links_end = NULL;
}

static weir_status_t explain_absence(const char *name)
{
    const weir_module_t *module = driver.module, *partner = NULL;
    for (size_t i = 0; i < driver.workflow->module_count; i++)
        if (strcmp(driver.workflow->modules[i]->name, name) == 0)
            partner = driver.workflow->modules[i];
    if (!partner)
        return weir_fail(WEIR_INVALID, "%s has no module '%s'", driver.workflow->path, name);
    if (partner == module)
        return weir_fail(WEIR_INVALID, "'%s' is this module; name its partner", name);
    overlap_t out = overlap_of(module, partner), in = overlap_of(partner, module);
    free(out.spans);
    free(in.spans);
    if (out.count + in.count == 0)
        return weir_fail(WEIR_INVALID, "neither it nor '%s' reads a range that the other writes",
                         name);
    if (driver.team_rank >= partner->size)
        return weir_fail(WEIR_INVALID, "rank %d has no counterpart in '%s', whose size is %d",
                         driver.team_rank, name, partner->size);
    return weir_fail(WEIR_INVALID, "'%s' does not run with it; put both in groups", name);
}

weir_status_t link_find(const char *name, link_t **found)
{
    for (link_t *link = links; link != links_end; link++) {
        if (link->module == driver.module && strcmp(link->partner->name, name) == 0) {
            *found = link;
            return WEIR_OK;
        }
    }
    return explain_absence(name);
}

bool link_receive(link_t *link)
{
    for (letter_t *inbox = link->inbox;; link->state = INBOX_EMPTY) {
        int ready;
        if (link->state == INBOX_EMPTY) {
            MPI_Message message;
            MPI_Improbe(link->rank, link->in_tag, driver.comm, &ready, &message, MPI_STATUS_IGNORE);
            if (!ready)
                return false;
            MPI_Imrecv(inbox->values, inbox->count, MPI_DOUBLE, &message, &inbox->request);
            link->state = INBOX_FILLING;
        }
        if (link->state == INBOX_FILLING) {
            MPI_Test(&inbox->request, &ready, MPI_STATUS_IGNORE);
            if (!ready)
                return false;
            link->state = INBOX_FULL;
        }
        if (inbox->values[LETTER_RUN] >= link->run)
            return true;
    }
}

void links_end_run(const weir_module_t *module, bool failed)
{
    for (link_t *link = links; link != links_end; link++) {
        if (module && link->module != module)
            continue;
        if (!module)
            link->run = INFINITY;
        letter_t *letter = must(letter_create(LETTER_HEAD));
        letter->values[LETTER_RUN] = link->run;
        letter->values[LETTER_KIND] = failed ? LETTER_FAILED : LETTER_ENDED;
        outbox_send(&link->outbox, letter, link->rank, link->out_tag);
        /* That letter may be behind unread values, where a put would not see it. */
        notice_send(link->rank, NOTICE_LINK_CLOSED, link->out_tag, link->run);
        link->run++;
    }
}

void links_note_end(int rank, int tag, double run)
{
    for (link_t *link = links; link != links_end; link++) {
        if (link->rank == rank && link->in_tag == tag)
            link->partner_run = run;
    }
}

bool links_serve(void)
{
    bool delivered = true;
    for (link_t *link = links; link != links_end; link++) {
        link_receive(link);
        delivered &= outbox_settle(&link->outbox);
    }
    return delivered;
}
