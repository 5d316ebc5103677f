/* The backend's table: connecting, and what the layouts share. */
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "ceph.h"

/* This object says "VERSION LAYOUT". */
#define FORMAT_OBJECT "format"

enum { FORMAT_VERSION = 1 };

const weir_backend_services_t *_Atomic weir;

typedef struct settings {
    const char *conf, *user;
    int layout;
    double timeout;
} settings_t;

static const layout_t *const layouts[] = {&indexed_layout, &flat_layout};

static const weir_option_t options[] = {
    {"conf", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, offsetof(settings_t, conf), NULL, NULL,
     "Ceph's configuration file; by default $CEPH_CONF, or where Ceph looks"},
    {"user", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, offsetof(settings_t, user), "admin", NULL,
     "the Ceph user, without \"client.\""},
    {"layout", WEIR_OPTION_CHOICE, WEIR_FOR_BOTH, offsetof(settings_t, layout), "indexed",
     "indexed|flat", "an object for each row, or for each key"},
    {"timeout", WEIR_OPTION_SECONDS, WEIR_FOR_BOTH, offsetof(settings_t, timeout), "30s", NULL,
     "how long Ceph may be silent"},
    {0},
};

weir_status_t ceph_fail(const ceph_t *ceph, int code, const char *verb, const char *object)
{
    weir_status_t status = code == -ENOENT                      ? WEIR_NOT_FOUND
                           : code == -ENOSPC || code == -EDQUOT ? WEIR_FULL
                           : code == -ETIMEDOUT                 ? WEIR_TIMEOUT
                           : code == -EPERM || code == -EACCES  ? WEIR_DENIED
                                                                : WEIR_IO;
    return weir->fail(status, "cannot %s %s in Ceph's pool '%s': %s", verb, object, ceph->pool,
                      strerror(-code));
}

weir_status_t ceph_fail_memory(void)
{
    weir->fail(WEIR_NO_MEMORY, "out of memory");
    return WEIR_NO_MEMORY;
}

void ceph_locate(const ceph_t *ceph, const weir_stored_key_t *key, change_t *change)
{
    weir_stored_key_t owner = *key;
    if (ceph->layout->by_row)
        owner.column.size = 0;
    weir->digest(&owner, change->digest);
    snprintf(change->object.s, sizeof change->object.s, "%04u.%s", key->shard, change->digest);
    if (owner.column.size != key->column.size)
        weir->digest(key, change->digest);
}

int ceph_await(rados_completion_t *completion)
{
    if (!*completion)
        return 0;
    rados_aio_wait_for_complete_and_cb(*completion);
    int code = rados_aio_get_return_value(*completion);
    rados_aio_release(*completion);
    *completion = NULL;
    return code;
}

pending_t ceph_start(const ceph_t *ceph, rados_write_op_t operation, const char *object)
{
    pending_t write = {0};
    rados_aio_create_completion2(NULL, NULL, &write.completion);
    write.code = rados_aio_write_op_operate(operation, ceph->io, write.completion, object, NULL,
                                            LIBRADOS_OPERATION_FULL_TRY);
    rados_release_write_op(operation);
    if (write.code < 0) {
        rados_aio_release(write.completion);
        write.completion = NULL;
    }
    return write;
}

int ceph_finish(pending_t *write)
{
    return write->completion ? ceph_await(&write->completion) : write->code;
}

int ceph_write(const ceph_t *ceph, rados_write_op_t operation, const char *object, int flags)
{
    int code = rados_write_op_operate(operation, ceph->io, object, NULL,
                                      flags | LIBRADOS_OPERATION_FULL_TRY);
    rados_release_write_op(operation);
    return code;
}

weir_status_t ceph_random_id(uint64_t *id)
{
    if (getrandom(id, sizeof *id, 0) != sizeof *id)
        return weir->fail(WEIR_IO, "cannot get a random number");
    *id |= 1;
    return WEIR_OK;
}

static weir_status_t connect_to(ceph_t *ceph, const settings_t *settings)
{
    int code = rados_create(&ceph->cluster, settings->user);
    if (code < 0)
        return weir->fail(WEIR_IO, "cannot start librados: %s", strerror(-code));
    /* Without a file, Ceph would go on to ask the name service for monitors. */
    if ((code = rados_conf_read_file(ceph->cluster, settings->conf)) < 0)
        return weir->fail(WEIR_INVALID, "cannot read Ceph's configuration (%s); give conf=FILE",
                          strerror(-code));
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%.0f", settings->timeout < 0 ? 0 : ceil(settings->timeout));
    const char *limits[] = {"client_mount_timeout", "rados_mon_op_timeout", "rados_osd_op_timeout"};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (rados_conf_set(ceph->cluster, limits[i], seconds) < 0)
            return weir->fail(WEIR_INVALID, "Ceph does not take %s s for %s", seconds, limits[i]);
    if ((code = rados_connect(ceph->cluster)) < 0)
        return weir->fail(code == -ETIMEDOUT ? WEIR_TIMEOUT : WEIR_DENIED,
                          "cannot connect to Ceph as '%s' (%s); check its monitors and keyring",
                          settings->user, strerror(-code));
    if ((code = rados_ioctx_create(ceph->cluster, ceph->pool, &ceph->io)) == -ENOENT)
        return weir->fail(WEIR_NOT_FOUND, "Ceph has no pool '%s'; `ceph osd pool create` makes one",
                          ceph->pool);
    if (code < 0)
        return ceph_fail(ceph, code, "use", "anything");
    rados_set_pool_full_try(ceph->io); /* a full pool then refuses, rather than waits */
    return WEIR_OK;
}

/* The threads that librados starts inherit this mask, and so take none of the program's signals. */
static weir_status_t connect_as_guest(ceph_t *ceph, const settings_t *settings)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    weir_status_t status = connect_to(ceph, settings);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static int create_format(const ceph_t *ceph, const char *text)
{
    rados_write_op_t operation = rados_create_write_op();
    rados_write_op_create(operation, LIBRADOS_CREATE_EXCLUSIVE, NULL);
    rados_write_op_write_full(operation, text, strlen(text));
    return ceph_write(ceph, operation, FORMAT_OBJECT, 0);
}

static weir_status_t agree_on_format(const ceph_t *ceph)
{
    char ours[32];
    char found[32] = "";
    snprintf(ours, sizeof ours, "%d %s", FORMAT_VERSION, ceph->layout->name);
    int code = rados_read(ceph->io, FORMAT_OBJECT, found, sizeof found - 1, 0);
    if (code == -ENOENT && ((code = create_format(ceph, ours)) == 0 || code == -EEXIST))
        code = rados_read(ceph->io, FORMAT_OBJECT, found, sizeof found - 1, 0);
    if (code < 0)
        return ceph_fail(ceph, code, "use", "the object '" FORMAT_OBJECT "'");
    char *layout;
    unsigned long version = strtoul(found, &layout, 10);
    if (version > FORMAT_VERSION)
        return weir->fail(WEIR_UNSUPPORTED,
                          "it is of version %lu, and this release reads version %d; upgrade Weir",
                          version, FORMAT_VERSION);
    if (strcmp(found, ours) != 0)
        return weir->fail(WEIR_INVALID, "this pool was persisted there with layout=%s",
                          layout + strspn(layout, " "));
    return WEIR_OK;
}

static weir_status_t ceph_open(const char *url, const char *pool, void *context, void **state)
{
    (void)context;
    ceph_t *ceph = *state = calloc(1, sizeof *ceph);
    if (!ceph)
        return ceph_fail_memory();
    snprintf(ceph->url, sizeof ceph->url, "%s", url);
    settings_t settings = {0};
    TRY(weir->parse(ceph->url, options, &settings, &ceph->pool));
    if (!*ceph->pool || settings.timeout == 0)
        return weir->fail(WEIR_INVALID, "give rados://POOL, with a timeout of more than 0");
    ceph->layout = layouts[settings.layout];
    TRY(connect_as_guest(ceph, &settings));
    char name[sizeof "weir." + WEIR_POOL_NAME_SIZE] = "weir.";
    weir->pool_name(pool, name + strlen(name));
    rados_ioctx_set_namespace(ceph->io, name);
    return agree_on_format(ceph);
}

static void ceph_close(void *state)
{
    ceph_t *ceph = state;
    ceph_cancel(ceph);
    if (ceph->io)
        rados_ioctx_destroy(ceph->io);
    if (ceph->cluster)
        rados_shutdown(ceph->cluster);
    free((void *)ceph->changes);
    free(ceph);
}

const weir_backend_t *weir_backend_plugin(const weir_backend_services_t *services)
{
    static const weir_backend_t backend = {
        .size = sizeof backend,
        .open = ceph_open,
        .close = ceph_close,
        .store = ceph_store,
        .remove = ceph_remove,
        .flush = ceph_flush,
        .cancel = ceph_cancel,
        .load = ceph_load,
        .enumerate = ceph_enumerate,
        .fence = ceph_fence,
    };
    weir = services;
    return services->size >= sizeof *services ? &backend : NULL;
}
