/* The search for the password: in the server's configuration, and then by the names that images and charts
 * give it, for a start that cannot be followed to its end. */
#include <string.h>

#include "base/memory.h"
#include "policy/access/credentials.h"
#include "policy/startup/files.h"
#include "policy/startup/variables.h"

struct hunt {
    const struct credential_search *search;
    struct reading *reading;
    struct password *password;
    struct fault *fault;
};

static const char ONLY_A_HASH[] = "is given only as a hash";

static const char *const USUAL_VARIABLES[] = {"VALKEY_PASSWORD",     "REDIS_PASSWORD", "VALKEY_PASSWORD_FILE",
                                              "REDIS_PASSWORD_FILE", "VALKEYCLI_AUTH", "REDISCLI_AUTH"};
static const char *const LIKELY_ENDINGS[] = {"PASSWORD", "PASSWORD_FILE", NULL};
static const char *const OTHER_ENDINGS[] = {"AUTH", "PASS", "PASSWD", "_PWD", "AUTH_FILE", "PASS_FILE", NULL};
static const char *const OTHER_PASSWORDS[] = {"TLS", "KEY", "SENTINEL", "ALLOW_EMPTY"};

static const char *without_newline(const struct hunt *hunt, const char *value)
{
    struct span span = without_line_ends(value);
    return value[span.length] ? reading_copy(hunt->reading, span) : value;
}

static void add_once(const char **list, size_t *count, size_t most, const char *value)
{
    for (size_t i = 0; i < *count; i++)
        if (text_equal(list[i], value))
            return;
    if (*value && *count < most)
        list[(*count)++] = value;
}

static void note_previous(const struct hunt *hunt, const char *key, const char *value)
{
    struct password *password = hunt->password;
    if (!text_starts_with(key, PREVIOUS_PASSWORD_KEY))
        return;
    add_once(password->previous, &password->previous_count, MAX_PREVIOUS_PASSWORDS,
             without_newline(hunt, value));
    add_once(password->previous, &password->previous_count, MAX_PREVIOUS_PASSWORDS, value);
}

/* The pod need not mount these keys: it was made before they were added. */
static void note_previous_beside(const struct hunt *hunt, const struct origin *origin)
{
    const struct source *secret = origin && origin->kind == SOURCE_SECRET ? origin->source : NULL;
    for (size_t i = 0; secret && i < secret->data.count && reading_spend(hunt->reading, 1); i++)
        note_previous(hunt, secret->data.items[i].key, secret->data.items[i].value);
}

static void note_previous_in_files(const struct hunt *hunt)
{
    struct secret_files files =
        credentials_files(hunt->search, hunt->search->endpoint->container, &(struct fault){0});
    for (size_t i = 0; i < files.count; i++)
        note_previous(hunt, files.items[i].key, files.items[i].content);
}

static void name_source(const struct hunt *hunt, const char *source, bool not_given)
{
    if (hunt->password->source)
        return;
    hunt->password->source = source;
    hunt->password->source_not_given = not_given;
}

/* True if the value is in a source that is not given, where the reconciler would find it. */
static bool note_gap(const struct hunt *hunt, const struct origin *gap, const char *relation)
{
    if (!gap->source) {
        if (!hunt->password->obstacle)
            hunt->password->obstacle =
                arena_printf(hunt->reading->arena, "%s %s", relation, gap->description);
        return false;
    }
    credentials_note_error(hunt->reading->arena, gap->kind, gap->name, gap->source, hunt->fault);
    if (gap->source->not_given)
        name_source(hunt, gap->description, true);
    return gap->source->not_given;
}

/* Returns whether it is a password. */
static bool offer(const struct hunt *hunt, const char *value, const struct origin *origin)
{
    struct password *password = hunt->password;
    /* A value that was read is itself, even if it has the byte that marks a stand-in. */
    bool was_read = origin && origin->source && !origin->source->error && origin->text == value;
    if (!was_read && !reading_is_known(value))
        return note_gap(hunt, reading_gap(hunt->reading, value), "comes from");
    note_previous_beside(hunt, origin);
    const char *likely = without_newline(hunt, value);
    if (!*likely)
        return false;
    name_source(hunt, origin ? origin->description : "the literal in the pod's command", false);
    if (!password->likely)
        password->likely = likely;
    if (text_equal(likely, password->likely)) {
        password->other = text_equal(likely, value) ? password->other : value;
        return true;
    }
    add_once(password->fallbacks, &password->fallback_count, MAX_FALLBACK_PASSWORDS, likely);
    add_once(password->fallbacks, &password->fallback_count, MAX_FALLBACK_PASSWORDS, value);
    return true;
}

/* For a value that has been through a script or a file. `file` may be NULL. */
static bool offer_traced(const struct hunt *hunt, const char *value, const struct origin *file)
{
    const struct origin *origin = *value ? reading_origin_of(hunt->reading, value, false) : NULL;
    if (!origin && *value)
        origin = file ? file : reading_origin_of(hunt->reading, value, true);
    return offer(hunt, value, origin);
}

static bool offer_key(const struct hunt *hunt, const char *secret, const char *key)
{
    const struct origin *origin = reading_key(hunt->reading, SOURCE_SECRET, secret, key);
    return origin && offer(hunt, origin->text, origin);
}

static bool from_rules(const struct hunt *hunt, const struct directive *user)
{
    bool found = false;
    for (size_t i = user->count; i-- > 2 && reading_spend(hunt->reading, READING_STEP);) {
        const char *rule = user->words[i];
        if (!strcasecmp(rule, "reset") || !strcasecmp(rule, "resetpass") || !strcasecmp(rule, "nopass"))
            break;
        if (*rule == '>')
            found |= offer_traced(hunt, rule + 1, user->file);
        else if (*rule == '#' && !hunt->password->obstacle)
            hunt->password->obstacle = ONLY_A_HASH;
    }
    return found;
}

static bool is_off(const struct directive *user)
{
    for (size_t i = user->count; i-- > 2;)
        if (!strcasecmp(user->words[i], "on") || !strcasecmp(user->words[i], "off"))
            return !strcasecmp(user->words[i], "off");
    return false;
}

/* A `user default` line takes the place of `requirepass`, wherever each stands. */
static void from_configuration(const struct hunt *hunt, const char *user)
{
    const struct startup *startup = hunt->search->startup;
    bool is_default = text_equal(user, "default");
    for (const struct directives *way = startup->ways; way < startup->ways + startup->way_count; way++) {
        for (size_t i = way->count; i-- > 0;) {
            const struct directive *line = &way->items[i];
            if (!directive_is(line, "user") || !text_equal(line->words[1], user))
                continue;
            (void)from_rules(hunt, line);
            hunt->password->default_user_is_off |= is_default && is_off(line);
            break;
        }
        const struct directive *required = is_default ? directives_find(way, "requirepass") : NULL;
        if (required)
            (void)offer_traced(hunt, required->words[1], required->file);
    }
}

/* What a replica logs in with is the user's password too. */
static void from_replication(const struct hunt *hunt, const char *user)
{
    static const char *const names[][2] = {{"primaryauth", "primaryuser"}, {"masterauth", "masteruser"}};
    const struct startup *startup = hunt->search->startup;
    for (const struct directives *way = startup->ways; way < startup->ways + startup->way_count; way++)
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            const struct directive *auth = directives_find(way, names[i][0]),
                                   *as = directives_find(way, names[i][1]);
            as = as ? as : directives_find(way, names[1 - i][1]);
            if (auth && text_equal(as ? as->words[1] : "default", user))
                (void)offer_traced(hunt, auth->words[1], auth->file);
        }
}

static void from_unread_files(const struct hunt *hunt)
{
    const struct startup *startup = hunt->search->startup;
    for (const struct directives *way = startup->ways; way < startup->ways + startup->way_count; way++)
        if (way->unread && (way->unread->source || way->unread_is_included))
            (void)note_gap(hunt, way->unread, "may be in");
}

static bool from_variable(const struct hunt *hunt, const struct container *container, const char *name)
{
    struct reading *reading = hunt->reading;
    const char *value = variables_get_if_shown(reading, container, name);
    if (!value)
        return false;
    if (!text_ends_with(name, "_FILE"))
        return offer(hunt, value, reading_origin_of_text(reading, value));
    struct file file =
        files_read(reading, container, files_path(reading, files_start_directory(reading, container), value));
    return *value && file.text && offer(hunt, file.text, file.origin);
}

static bool from_usual_variables(const struct hunt *hunt, const struct container *container)
{
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(USUAL_VARIABLES); i++)
        found |= from_variable(hunt, container, USUAL_VARIABLES[i]);
    return found;
}

static bool names_password(const char *name, const char *const *endings)
{
    for (size_t i = 0; i < COUNT_OF(OTHER_PASSWORDS); i++)
        if (strstr(text_starts_with(name, "VALKEY") ? name + strlen("VALKEY") : name, OTHER_PASSWORDS[i]))
            return false;
    while (*endings && !text_ends_with(name, *endings))
        endings++;
    return *endings != NULL;
}

static bool is_switch(const char *value)
{
    static const char *const words[] = {"yes", "no", "true", "false", "on", "off", "0", "1"};
    for (size_t i = 0; value && i < COUNT_OF(words); i++)
        if (!strcasecmp(value, words[i]))
            return true;
    return false;
}

static bool from_variables_ending(const struct hunt *hunt, const struct container *container,
                                  const char *const *endings)
{
    const char **names;
    size_t count = variables_list(hunt->reading, container, &names);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (!names_password(names[i], endings))
            continue;
        const char *value = variables_get(hunt->reading, container, names[i]);
        const struct origin *origin = reading_origin_of_text(hunt->reading, value);
        /* A ConfigMap is an unlikely place for a password, so the search goes on. */
        bool is_doubtful = origin && origin->source && origin->kind == SOURCE_CONFIG_MAP;
        if (((is_doubtful || endings != LIKELY_ENDINGS) && is_switch(value)) ||
            !from_variable(hunt, container, names[i]))
            continue;
        if (!is_doubtful)
            return true;
        found = true;
    }
    return found;
}

/* A Secret of ACL users, under the user's name. The official chart mounts it in its init container only. */
static bool from_user_file(const struct hunt *hunt, const char *user, const char **not_given)
{
    const struct pod_spec *spec = hunt->reading->spec;
    const char *long_key = arena_printf(hunt->reading->arena, "%s-password", user);
    for (size_t i = 0; i <= spec->init_container_count; i++) {
        const struct container *container =
            i ? &spec->init_containers[i - 1] : hunt->search->endpoint->container;
        struct secret_files files = credentials_files(hunt->search, container, hunt->fault);
        *not_given = files.not_given ? files.not_given : *not_given;
        for (const struct secret_file *file = files.items; files.count--; file++)
            if ((text_equal(file->key, user) || text_equal(file->key, long_key)) &&
                offer_key(hunt, file->secret, file->key))
                return true;
    }
    return false;
}

static bool from_init_containers(const struct hunt *hunt)
{
    const struct pod_spec *spec = hunt->reading->spec;
    for (size_t i = 0; i < spec->init_container_count && reading_spend(hunt->reading, READING_STEP); i++)
        if (from_usual_variables(hunt, &spec->init_containers[i]) ||
            from_variables_ending(hunt, &spec->init_containers[i], LIKELY_ENDINGS) ||
            from_variables_ending(hunt, &spec->init_containers[i], OTHER_ENDINGS))
            return true;
    return false;
}

static void from_names(const struct hunt *hunt, const char *user)
{
    const struct container *server = hunt->search->endpoint->container;
    const char *not_given = NULL;
    bool has_user = *hunt->search->settings->auth_user;
    if (has_user && from_user_file(hunt, user, &not_given))
        return;
    bool is_mentioned = offer_traced(hunt, startup_mentioned(hunt->reading, server, "--requirepass"), NULL);
    if (from_usual_variables(hunt, server) || is_mentioned ||
        from_variables_ending(hunt, server, LIKELY_ENDINGS) ||
        (!has_user && from_user_file(hunt, user, &not_given)))
        return;
    if (hunt->search->startup->is_complete && !hunt->password->obstacle)
        return;
    if (from_variables_ending(hunt, server, OTHER_ENDINGS) || from_init_containers(hunt))
        return;
    from_replication(hunt, user);
    if (not_given && (has_user || hunt->password->obstacle == ONLY_A_HASH))
        (void)offer_key(hunt, not_given, user);
}

/* The last of the container's `envFrom` of that kind which is not given. Which keys it has, nobody can tell.
 */
static void from_sources_not_given(const struct hunt *hunt, const struct container *container,
                                   enum source_kind kind)
{
    struct reading *reading = hunt->reading;
    for (size_t i = container->env_source_count; i-- > 0 && reading_spend(reading, READING_STEP);) {
        const struct env_source *from = &container->env_sources[i];
        if (from->is_secret == (kind == SOURCE_SECRET) &&
            reading_source(reading, kind, from->name)->not_given) {
            name_source(hunt,
                        arena_printf(reading->arena, "perhaps a key of %s %.253s", source_kind_name(kind),
                                     from->name),
                        true);
            return;
        }
    }
}

/* Only where the pod shows neither the password, nor that it is out of reach, nor that there is none. */
static void from_unseen_variables(const struct hunt *hunt)
{
    const struct container *server = hunt->search->endpoint->container;
    const struct pod_spec *spec = hunt->reading->spec;
    const char *obstacle = hunt->password->obstacle;
    if (obstacle ? obstacle != ONLY_A_HASH : hunt->search->startup->is_complete)
        return;
    from_sources_not_given(hunt, server, SOURCE_SECRET);
    for (size_t i = 0; i < spec->init_container_count; i++)
        from_sources_not_given(hunt, &spec->init_containers[i], SOURCE_SECRET);
    from_sources_not_given(hunt, server, SOURCE_CONFIG_MAP);
}

static void from_setting(const struct hunt *hunt)
{
    struct arena *arena = hunt->reading->arena;
    struct span key = span_of(hunt->search->settings->auth_secret), name = span_cut(&key, '/');
    const char *secret = arena_strndup(arena, name.at, name.length);
    if (credentials_read(hunt->search, secret, hunt->fault) &&
        !offer_key(hunt, secret, arena_strndup(arena, key.at, key.length)) && !hunt->fault->reason)
        fault_set(arena, hunt->fault, FAULT_NO_PASSWORD,
                  "Secret %s has no password under key %.*s; correct shardwarden.io/auth-secret", secret,
                  SPAN_ARGS(key));
}

bool password_find(const struct credential_search *search, struct password *password, struct fault *fault)
{
    const struct hunt hunt = {search, search->reading, password, fault};
    const char *user = *search->settings->auth_user ? search->settings->auth_user : "default";
    *password = (struct password){0};
    *fault = (struct fault){0};
    note_previous_in_files(&hunt);
    if (*search->settings->auth_secret) {
        from_setting(&hunt);
    } else {
        from_configuration(&hunt, user);
        from_names(&hunt, user);
        if (!password->source)
            from_unread_files(&hunt);
        if (!password->source)
            from_unseen_variables(&hunt);
    }
    if (password->likely || password->source_not_given) {
        *fault = (struct fault){0};
        return true;
    }
    if (fault->reason)
        return false;
    if (password->obstacle)
        return fault_set(hunt.reading->arena, fault, FAULT_NO_PASSWORD,
                         "Valkey asks for a password, which %s and cannot be read; " OWN_LOGIN_FIX,
                         password->obstacle);
    return fault_set(hunt.reading->arena, fault, FAULT_NO_PASSWORD,
                     "Valkey asks for a password and the pod shows none; set "
                     "shardwarden.io/auth-secret to NAME/KEY of a Secret that the pod refers to");
}

static void copy_text(struct arena *arena, const char **text)
{
    *text = *text ? arena_strdup(arena, *text) : NULL;
}

struct password password_copy(struct arena *arena, const struct password *password)
{
    struct password copy = *password;
    const char **texts[] = {&copy.likely, &copy.other, &copy.source, &copy.obstacle};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        copy_text(arena, texts[i]);
    for (size_t i = 0; i < copy.fallback_count; i++)
        copy_text(arena, &copy.fallbacks[i]);
    for (size_t i = 0; i < copy.previous_count; i++)
        copy_text(arena, &copy.previous[i]);
    return copy;
}
