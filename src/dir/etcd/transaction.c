/* A request is one transaction: its conditions, its writes, and then the reads that describe the
 * path, which are made whether or not the conditions hold. */
#include <stdlib.h>
#include <string.h>

#include "etcd.h"

/* The reads, in order. The delegations at and above the path follow. */
enum { READ_ENTRIES, READ_MEMBERS, READ_ALIVE, READ_BELOW, READ_SUPERSEDED, READ_ABOVE };

typedef struct transaction {
    etcd_t *etcd;
    const char *path;
    json_t *conditions, *writes, *reads;
    bool failed; /* for want of memory */
    json_t *reply;
} transaction_t;

#define TRANSACTION __attribute__((cleanup(transaction_free))) transaction_t

static transaction_t transaction_begin(etcd_t *etcd, const char *path)
{
    return (transaction_t){etcd, path, json_array(), json_array(), .reads = json_array()};
}

static void transaction_free(transaction_t *t)
{
    json_decref(t->conditions);
    json_decref(t->writes);
    json_decref(t->reads);
    json_decref(t->reply);
}

static void add(transaction_t *t, json_t *list, json_t *item)
{
    t->failed |= json_array_append_new(list, item) != 0;
}

static json_t *own(const transaction_t *t, const char *kind)
{
    return span_one(key_of(t->etcd, kind, t->path, ""));
}

static json_t *from(const transaction_t *t, const char *kind, const char *tail)
{
    return span_from(key_of(t->etcd, kind, t->path, tail));
}

static json_t *member(const transaction_t *t, const char *kind, const char *name)
{
    return span_one(member_key(t->etcd, kind, t->path, name));
}

static weir_status_t commit(transaction_t *t, double deadline, bool once)
{
    t->failed |= json_array_extend(t->writes, t->reads) != 0;
    JSON_OWNED *body =
        json_pack("{sOsOsO}", "compare", t->conditions, "success", t->writes, "failure", t->reads);
    post_t post = {"kv/txn", t->failed ? NULL : body, deadline, .once = once};
    return gateway_post(t->etcd, &post, &t->reply);
}

/* The keys that a read found, in order. */
static const json_t *found(const transaction_t *t, size_t read)
{
    const json_t *responses = json_object_get(t->reply, "responses");
    size_t index = json_array_size(responses) - json_array_size(t->reads) + read;
    return json_object_get(json_object_get(json_array_get(responses, index), "response_range"),
                           "kvs");
}

static void plan_reads(transaction_t *t, bool listing)
{
    add(t, t->reads, do_read(listing ? from(t, "e", "") : own(t, "e"), !listing));
    add(t, t->reads, do_read(from(t, "m", listing ? "" : NAME_MARK), !listing));
    add(t, t->reads, do_read(from(t, "a", listing ? "" : NAME_MARK), false));
    add(t, t->reads, do_read(listing ? from(t, "d", "") : own(t, "d"), listing));
    etcd_key_t superseded = key_of(t->etcd, "superseded", "", "");
    add(t, t->reads, do_read(span_one(superseded), false));
    add(t, t->conditions, if_absent(span_one(superseded)));
}

static void plan_delegations(transaction_t *t, bool forbidden)
{
    char above[WEIR_DIR_PATH_MAX];
    for (snprintf(above, sizeof above, "%s", t->path); *above; *strrchr(above, '/') = '\0') {
        etcd_key_t key = key_of(t->etcd, "d", above, "");
        add(t, t->reads, do_read(span_one(key), true));
        if (forbidden)
            add(t, t->conditions, if_absent(span_one(key)));
    }
}

static void plan_change(transaction_t *t, const weir_keeper_request_t *request, uint64_t lease)
{
    switch (request->verb) {
    case WEIR_KEEPER_CREATE:
        add(t, t->conditions, if_absent(own(t, "e")));
        add(t, t->writes, do_write(own(t, "e"), request->value, 0));
        break;
    case WEIR_KEEPER_UPDATE:
        add(t, t->conditions, if_at(own(t, "e"), request->number));
        add(t, t->writes, do_write(own(t, "e"), request->value, 0));
        break;
    case WEIR_KEEPER_REMOVE:
        add(t, t->conditions, if_present(own(t, "e")));
        add(t, t->conditions, if_absent(from(t, "m", NAME_MARK)));
        add(t, t->writes, do_delete(own(t, "e")));
        break;
    case WEIR_KEEPER_DELEGATE:
        add(t, t->conditions, if_absent(own(t, "e")));
        add(t, t->conditions, if_absent(from(t, "e", "/")));
        add(t, t->conditions, if_absent(from(t, "d", "/")));
        add(t, t->writes, do_write(own(t, "d"), request->value, 0));
        break;
    case WEIR_KEEPER_RECLAIM:
        add(t, t->conditions, if_present(own(t, "d")));
        add(t, t->writes, do_delete(own(t, "d")));
        break;
    case WEIR_KEEPER_JOIN:
        add(t, t->conditions, if_present(own(t, "e")));
        add(t, t->conditions, if_absent(member(t, "m", request->name)));
        add(t, t->writes, do_write(member(t, "m", request->name), request->value, 0));
        add(t, t->writes, do_write(member(t, "a", request->name), (weir_bytes_t){"", 0}, lease));
        add(t, t->writes, do_touch(own(t, "e")));
        break;
    default:
        break;
    }
}

static weir_status_t remove_member(etcd_t *etcd, const json_t *object, double deadline)
{
    etcd_key_t key = key_read(etcd, object);
    char *mark = strchr(key.s, *NAME_MARK);
    if (!mark || mark - key.s >= WEIR_DIR_PATH_MAX)
        return weir->fail(WEIR_CORRUPT, "etcd has a stray key under %s",
                          key_of(etcd, "m", "", "").s);
    *mark = '\0';
    TRANSACTION t = transaction_begin(etcd, key.s);
    add(&t, t.conditions, if_at(member(&t, "m", mark + 1), number_read(object, "mod_revision")));
    add(&t, t.writes, do_delete(member(&t, "m", mark + 1)));
    add(&t, t.writes, do_touch(own(&t, "e")));
    return commit(&t, deadline, false);
}

/* The two keys of a member are written together, so they have one revision and one order. */
static weir_status_t remove_expired(const transaction_t *t, double deadline, bool *any)
{
    const json_t *members = found(t, READ_MEMBERS);
    size_t alive = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *object = json_array_get(members, i);
        if (number_read(json_array_get(found(t, READ_ALIVE), alive), "mod_revision") ==
            number_read(object, "mod_revision")) {
            alive++;
        } else {
            *any = true;
            TRY(remove_member(t->etcd, object, deadline));
        }
    }
    return WEIR_OK;
}

static weir_status_t describe(weir_keeper_answer_t *answer, weir_keeper_record_t record,
                              const json_t *object)
{
    void *value = value_read(object, &record.value.size);
    if (!value)
        return weir->fail(WEIR_NO_MEMORY, "out of memory");
    record.value.data = value;
    record.number = number_read(object, "mod_revision");
    weir->add(answer, &record);
    free(value);
    return WEIR_OK;
}

static weir_status_t describe_entry(const transaction_t *t, weir_keeper_answer_t *answer)
{
    const json_t *entry = json_array_get(found(t, READ_ENTRIES), 0);
    if (!entry)
        return WEIR_OK;
    TRY(describe(answer, (weir_keeper_record_t){.kind = WEIR_KEEPER_ENTRY}, entry));
    const json_t *members = found(t, READ_MEMBERS);
    for (size_t i = 0; i < json_array_size(members); i++) {
        etcd_key_t key = key_read(t->etcd, json_array_get(members, i));
        weir_keeper_record_t record = {WEIR_KEEPER_MEMBER, .text = key.s + strlen(t->path) + 1};
        TRY(describe(answer, record, json_array_get(members, i)));
    }
    return WEIR_OK;
}

/* Since the mark sorts first, members come in the order of their entries. */
static uint64_t count_members(const transaction_t *t, const char *path, size_t *next)
{
    const json_t *members = found(t, READ_MEMBERS);
    size_t first = *next;
    size_t length = strlen(path);
    for (; *next < json_array_size(members); ++*next) {
        etcd_key_t key = key_read(t->etcd, json_array_get(members, *next));
        if (strncmp(key.s, path, length) != 0 || key.s[length] != *NAME_MARK)
            break;
    }
    return *next - first;
}

static weir_status_t describe_items(const transaction_t *t, size_t read,
                                    weir_keeper_answer_t *answer)
{
    size_t length = strlen(t->path);
    size_t next_member = 0;
    for (size_t i = 0; i < json_array_size(found(t, read)); i++) {
        const json_t *object = json_array_get(found(t, read), i);
        etcd_key_t key = key_read(t->etcd, object);
        weir_keeper_record_t item = {WEIR_KEEPER_ITEM, .text = key.s};
        item.count = read == READ_ENTRIES ? count_members(t, key.s, &next_member) : 0;
        if (length == 1 || !key.s[length] || key.s[length] == '/')
            TRY(describe(answer, item, object));
    }
    return WEIR_OK;
}

static weir_status_t describe_outcome(const transaction_t *t, bool listing,
                                      weir_keeper_answer_t *answer)
{
    for (size_t read = READ_ABOVE; read < json_array_size(t->reads); read++) {
        const json_t *delegation = json_array_get(found(t, read), 0);
        if (delegation)
            return describe(answer, (weir_keeper_record_t){.kind = WEIR_KEEPER_REFERRAL},
                            delegation);
    }
    if (!listing)
        return describe_entry(t, answer);
    TRY(describe_items(t, READ_ENTRIES, answer));
    return describe_items(t, READ_BELOW, answer);
}

weir_status_t transact(etcd_t *etcd, const weir_keeper_request_t *request, uint64_t lease,
                       double deadline, weir_keeper_answer_t *answer)
{
    bool listing = request->verb == WEIR_KEEPER_LIST;
    for (;;) {
        TRANSACTION t = transaction_begin(etcd, request->path);
        plan_change(&t, request, lease);
        bool changing = json_array_size(t.writes);
        plan_reads(&t, listing);
        plan_delegations(&t, changing && request->verb != WEIR_KEEPER_RECLAIM);
        TRY(commit(&t, deadline, changing));
        if (json_array_size(found(&t, READ_SUPERSEDED)) > 0)
            return weir->fail(WEIR_UNSUPPORTED, "%s in etcd is of a later version; upgrade Weir",
                              etcd->settings->prefix);
        answer->applied = changing && json_is_true(json_object_get(t.reply, "succeeded"));
        answer->epoch = answer->revision = revision_of(t.reply);
        bool outdated = false;
        if (!answer->applied)
            TRY(remove_expired(&t, deadline, &outdated));
        if (!outdated)
            return describe_outcome(&t, listing, answer);
    }
}
