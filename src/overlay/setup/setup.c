/* Reads a session's file, and checks its settings against each other. */
#include <stdlib.h>
#include <unistd.h>

#include "overlay/setup/parts.h"

enum { MOST_KEYS = 32 }; /* of one kind of section */

/* What the file says of a section, beyond its settings. */
typedef struct section {
    int line; /* of its heading; 0 if there is none */
    tree_keys_t outline;
    struct {
        const char *key;
        int line;
    } given[MOST_KEYS];
    size_t given_count;
} section_t;

typedef struct reader {
    const char *path;
    char *folder;
    setup_t *setup;
    section_t session, domains[MOST_DOMAINS];
    section_t *current;
} reader_t;

/* 0 if the key is not given. */
static int line_of(const section_t *section, const char *key)
{
    for (size_t i = 0; i < section->given_count; i++)
        if (strcmp(section->given[i].key, key) == 0)
            return section->given[i].line;
    return 0;
}

/* ---- Line by line ---- */

static weir_status_t open_domain(reader_t *reader, const char *name)
{
    setup_t *setup = reader->setup;
    if (!*name)
        return fail(WEIR_INVALID, "a domain needs a name, as in [domain compute]");
    TRY(setup_name_check(name));
    for (size_t i = 0; i < setup->domains.count; i++) {
        reader->current = &reader->domains[i];
        if (words_match(name, setup->domains.items[i].settings.name))
            return WEIR_OK;
    }
    if (setup->domains.count == MOST_DOMAINS)
        return fail(WEIR_INVALID, "a session has at most %d domains", MOST_DOMAINS);
    reader->current = &reader->domains[setup->domains.count];
    domain_t domain = {.settings.name = scratch_text(&setup->memory, name)};
    setup_key_defaults(domain_keys, &domain.settings);
    return domain.settings.name && ARRAY_PUSH(setup->domains, domain) ? WEIR_OK : fail_memory();
}

static weir_status_t open_section(reader_t *reader, int line, char *heading)
{
    size_t length = strcspn(heading, BLANKS);
    if (words_match(heading, "session"))
        reader->current = &reader->session;
    else if (word_is(heading, length, "domain"))
        TRY(open_domain(reader, words_unquote(words_trim(heading + length))));
    else
        return fail(WEIR_INVALID, "[%s] is unknown; there are [session] and [domain NAME]",
                    heading);
    if (reader->current->line)
        return fail(WEIR_INVALID, "this section began in line %d already", reader->current->line);
    reader->current->line = line;
    return WEIR_OK;
}

static weir_status_t find_key(reader_t *reader, const char *name, const setup_key_t **key,
                              void **settings)
{
    section_t *section = reader->current;
    bool in_session = section == &reader->session;
    const setup_key_t *const tables[] = {session_keys, tree_keys, domain_keys};
    nearest_t nearest = {.typed = name}, elsewhere = nearest;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        bool belongs = in_session == (tables[i] == session_keys);
        if (!(*key = setup_key_find(tables[i], name, belongs ? &nearest : &elsewhere)))
            continue;
        if (!belongs)
            return fail(WEIR_INVALID, "'%s' belongs under %s", name,
                        in_session ? "[domain NAME]" : "[session]");
        if (in_session)
            *settings = &reader->setup->session;
        else if (tables[i] == tree_keys)
            *settings = &section->outline;
        else
            *settings = &reader->setup->domains.items[section - reader->domains].settings;
        return WEIR_OK;
    }
    return fail(WEIR_INVALID, "'%s' is unknown; the nearest key is '%s'", name, nearest.word);
}

static weir_status_t visit(void *self, int line, char *heading, char *name, char *value)
{
    reader_t *reader = self;
    if (!name)
        return open_section(reader, line, heading);
    section_t *section = reader->current;
    if (!section)
        return fail(WEIR_INVALID, "'%s' stands above [session] and any [domain NAME]", name);
    const setup_key_t *key;
    void *settings;
    TRY(find_key(reader, name, &key, &settings));
    if (line_of(section, key->name))
        return fail(WEIR_INVALID, "%s was set in line %d already", key->name,
                    line_of(section, key->name));
    section->given[section->given_count].key = key->name;
    section->given[section->given_count++].line = line;
    return setup_key_store(key, value, reader->folder, settings, &reader->setup->memory);
}

/* ---- As a whole. Each check sets *key to the one that a failure is about ---- */

static weir_status_t check_session(const session_settings_t *session, const char **key)
{
    if (!session->name)
        return fail(WEIR_INVALID, "[session] needs a name");
    *key = "group";
    if (session->group && session->launching)
        return fail(WEIR_INVALID,
                    "group would let its members run programs as you; set launching = off");
    *key = "secret";
    weir_secret_t secret;
    return setup_secret(session, &secret);
}

static weir_status_t grow_tree(domain_t *domain, const tree_keys_t *outline, scratch_t *memory,
                               const char **key)
{
    if (!outline->hosts && !outline->topology)
        return fail(WEIR_INVALID, "[domain %s] needs hosts or a topology", domain->settings.name);
    if (!outline->topology) {
        uint32_t fanouts[MOST_LEVELS];
        size_t count;
        *key = "fanout";
        TRY(fanouts_read(outline->fanout, fanouts, &count));
        *key = "hosts";
        return domain_read_hosts(domain, outline->hosts, fanouts, count, memory);
    }
    *key = outline->hosts ? "hosts" : outline->fanout ? "fanout" : "topology";
    if (outline->hosts || outline->fanout)
        return fail(WEIR_INVALID, "%s cannot stand beside topology, which gives the whole tree",
                    *key);
    return domain_read_topology(domain, outline->topology, memory);
}

static bool is_all_here(const domain_t *domain)
{
    for (size_t i = 0; i < domain->places.count; i++)
        if (!host_is_this_one(domain->places.items[i].host))
            return false;
    return true;
}

static weir_status_t choose_launcher(domain_settings_t *domain, bool here, const char **key)
{
    *key = "launcher_command";
    if (domain->launcher_command && !domain->launcher && here)
        return fail(WEIR_INVALID, "set launcher too, to say if this is for local, ssh or srun");
    *key = "launcher";
    if (!domain->launcher)
        domain->launcher = here ? "local" : "ssh";
    if (words_match(domain->launcher, "local") || words_match(domain->launcher, "ssh") ||
        words_match(domain->launcher, "srun"))
        return WEIR_OK;
    return fail(WEIR_INVALID,
                "'%.100s' is not a launcher of daemons; there are local, ssh and srun",
                domain->launcher);
}

/* Its plugin may be installed only on the domain's own hosts. */
static weir_status_t check_transport(const domain_settings_t *domain, bool here, const char **key)
{
    *key = "transport";
    if (!domain->transport)
        return WEIR_OK;
    if (domain->port != 0 && strcmp(domain->transport, "shm") == 0)
        return fail(WEIR_INVALID, "shm has no ports; remove transport or port");
    nearest_t nearest = {.typed = domain->transport};
    for (size_t i = 0; weir_transport_name(i); i++) {
        if (strcmp(domain->transport, weir_transport_name(i)) == 0)
            return here ? weir_transport_check(domain->transport) : WEIR_OK;
        nearest_offer(&nearest, weir_transport_name(i));
    }
    return fail(WEIR_INVALID, "the transport '%.100s' is unknown; the nearest is '%s'",
                domain->transport, nearest.word);
}

static weir_status_t check_tls(const session_settings_t *session, const domain_settings_t *domain,
                               const char **key)
{
    *key = domain->tls_certificate ? "tls_certificate"
           : domain->tls_key       ? "tls_key"
           : domain->tls_name      ? "tls_name"
                                   : "";
    if (**key && !session->tls_ca)
        return fail(WEIR_INVALID, "%s needs tls_ca under [session]", *key);
    if (session->tls_ca && !domain->tls_certificate)
        return fail(WEIR_INVALID, "with tls_ca, [domain %s] needs a tls_certificate", domain->name);
    return WEIR_OK;
}

static weir_status_t check_file(const char *name, const char *path, int use, const char **key)
{
    *key = name;
    if (path && *path == '/' && access(path, use) != 0)
        return fail_errno("%s: cannot %s %s", name, use == X_OK ? "run" : "read", path);
    return WEIR_OK;
}

static weir_status_t check_files(const session_settings_t *session, const domain_settings_t *domain,
                                 const char **key)
{
    TRY(check_file("program", domain->program, X_OK, key));
    for (const char *const *filter = domain->filters; filter && *filter; filter++)
        TRY(check_file("filters", *filter, R_OK, key));
    TRY(check_file("tls_ca", session->tls_ca, R_OK, key));
    TRY(check_file("tls_certificate", domain->tls_certificate, R_OK, key));
    return check_file("tls_key", domain->tls_key, R_OK, key);
}

static weir_status_t finish_domain(setup_t *setup, domain_t *domain, const tree_keys_t *outline,
                                   const char **key)
{
    TRY(grow_tree(domain, outline, &setup->memory, key));
    bool here = is_all_here(domain);
    TRY(choose_launcher(&domain->settings, here, key));
    TRY(check_transport(&domain->settings, here, key));
    TRY(check_tls(&setup->session, &domain->settings, key));
    return here ? check_files(&setup->session, &domain->settings, key) : WEIR_OK;
}

static weir_status_t blame(const reader_t *reader, const section_t *section, const char *key,
                           weir_status_t status)
{
    int line = line_of(section, key) ? line_of(section, key) : line_of(&reader->session, key);
    return status_context(status, "%s:%d", reader->path, line ? line : section->line);
}

static weir_status_t finish(reader_t *reader)
{
    setup_t *setup = reader->setup;
    if (!reader->session.line || setup->domains.count == 0)
        return fail(WEIR_INVALID, "%s has no %s section", reader->path,
                    reader->session.line ? "[domain NAME]" : "[session]");
    const char *key = "";
    weir_status_t status = check_session(&setup->session, &key);
    TRY(blame(reader, &reader->session, key, status));
    for (size_t i = 0; i < setup->domains.count; i++) {
        key = "";
        status = finish_domain(setup, &setup->domains.items[i], &reader->domains[i].outline, &key);
        TRY(blame(reader, &reader->domains[i], key, status));
    }
    return status_context(setup_allot_ports(setup), "%s", reader->path);
}

weir_status_t setup_read(const char *path, setup_t *setup)
{
    *setup = (setup_t){0};
    setup_key_defaults(session_keys, &setup->session);
    reader_t reader = {.path = path, .folder = io_absolute_path(path), .setup = setup};
    if (!reader.folder)
        return fail_errno("cannot find the folder of %s", path);
    char *slash = strrchr(reader.folder, '/');
    if (slash)
        slash[1] = '\0';
    weir_status_t status = config_file_read_all(path, visit, &reader);
    free(reader.folder);
    return status == WEIR_OK ? finish(&reader) : status;
}

void setup_free(setup_t *setup)
{
    for (size_t i = 0; i < setup->domains.count; i++)
        free(setup->domains.items[i].places.items);
    free(setup->domains.items);
    scratch_free(&setup->memory);
    *setup = (setup_t){0};
}
