/* The search for the password: the places where charts keep it, from the surest to a guess. */
#include <string.h>

#include "base/memory.h"
#include "policy/access/credentials.h"
#include "policy/access/spec.h"

struct hunt {
    const struct credential_search *search;
    struct password *password;
    struct fault *fault;
};

static const char *const USUAL_VARIABLES[] = {"VALKEY_PASSWORD",     "REDIS_PASSWORD", "VALKEY_PASSWORD_FILE",
                                              "REDIS_PASSWORD_FILE", "VALKEYCLI_AUTH", "REDISCLI_AUTH"};
static const char *const OTHER_PASSWORDS[] = {"TLS", "KEY", "SENTINEL", "ALLOW_EMPTY"};

static const char *without_newline(const struct hunt *hunt, const char *value)
{
    size_t length = strlen(value);
    while (length && (value[length - 1] == '\n' || value[length - 1] == '\r'))
        length--;
    return arena_strndup(hunt->search->arena, value, length);
}

static bool take(const struct hunt *hunt, const char *value, const char *source)
{
    const char *likely = without_newline(hunt, value);
    if (!*likely)
        return false;
    hunt->password->likely = likely;
    hunt->password->other = text_equal(likely, value) ? NULL : value;
    hunt->password->source = source;
    return true;
}

static void add_previous(struct password *password, const char *value)
{
    for (size_t i = 0; i < password->previous_count; i++)
        if (text_equal(password->previous[i], value))
            return;
    if (*value && password->previous_count < MAX_PREVIOUS_PASSWORDS)
        password->previous[password->previous_count++] = value;
}

static void note_previous(const struct hunt *hunt, const char *key, const char *value)
{
    if (!text_starts_with(key, PREVIOUS_PASSWORD_KEY))
        return;
    add_previous(hunt->password, without_newline(hunt, value));
    add_previous(hunt->password, value);
}

/* The pod need not mount these keys: it was made before they were added. */
static void note_previous_in_secret(const struct hunt *hunt, const char *name)
{
    const struct secret *secret = credentials_read(hunt->search, name, &(struct fault){0});
    for (size_t i = 0; secret && i < secret->data.count; i++)
        note_previous(hunt, secret->data.items[i].key, secret->data.items[i].value);
}

static void note_previous_in_files(const struct hunt *hunt)
{
    struct secret_file *files;
    size_t count = credentials_files(hunt->search, hunt->search->container, NULL, &files, &(struct fault){0});
    for (size_t i = 0; i < count; i++)
        note_previous(hunt, files[i].key, files[i].content);
}

static bool take_key(const struct hunt *hunt, const char *secret, const char *key, const char *value)
{
    if (value)
        note_previous_in_secret(hunt, secret);
    return value && take(hunt, value, arena_printf(hunt->search->arena, "key %s of Secret %s", key, secret));
}

static bool from_key(const struct hunt *hunt, const char *name, const char *key)
{
    const struct secret *secret = credentials_read(hunt->search, name, hunt->fault);
    return secret && take_key(hunt, name, key, pairs_get(&secret->data, key));
}

static bool from_file(const struct hunt *hunt, const char *path)
{
    struct secret_file *files;
    size_t count = credentials_files(hunt->search, hunt->search->container, path, &files, hunt->fault);
    for (size_t i = 0; i < count; i++)
        if (text_equal(files[i].path, path))
            return take_key(hunt, files[i].secret, files[i].key, files[i].content);
    return false;
}

static bool from_variable(const struct hunt *hunt, const char *name)
{
    const struct container *container = hunt->search->container;
    const struct env_var *variable = spec_env(container, name);
    bool names_file = text_ends_with(name, "_FILE");
    if (variable && names_file)
        return from_file(hunt, variable->value);
    if (variable && !text_is_empty(variable->secret_name))
        return from_key(hunt, variable->secret_name, variable->secret_key);
    if (variable)
        return take(hunt, variable->value, arena_printf(hunt->search->arena, "env var %s", name));
    for (size_t i = container->env_secret_count; !names_file && i-- > 0;) {
        struct span key = span_of(name);
        if (span_skip(&key, container->env_secrets[i].prefix) &&
            from_key(hunt, container->env_secrets[i].name, key.at))
            return true;
    }
    return false;
}

static bool from_flag(const struct hunt *hunt)
{
    struct arena *arena = hunt->search->arena;
    const char *word = spec_flag(arena, hunt->search->container, "--requirepass");
    const char *variable = spec_variable(arena, word);
    if (variable)
        return from_variable(hunt, variable);
    struct span command = span_of(word);
    if (span_skip(&command, "$(cat ") || span_skip(&command, "$(<")) {
        struct span path = span_trim(span_cut(&command, ')'));
        const char *file = arena_strndup(arena, path.at, path.length);
        variable = spec_variable(arena, file);
        const struct env_var *named = variable ? spec_env(hunt->search->container, variable) : NULL;
        return from_file(hunt, named ? named->value : file);
    }
    return !strpbrk(word, "$`") && take(hunt, word, "the --requirepass argument");
}

static bool from_usual_variables(const struct hunt *hunt)
{
    for (size_t i = 0; i < COUNT_OF(USUAL_VARIABLES); i++)
        if (from_variable(hunt, USUAL_VARIABLES[i]))
            return true;
    return false;
}

static bool from_likely_variable(const struct hunt *hunt, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(OTHER_PASSWORDS); i++)
        if (strstr(text_starts_with(name, "VALKEY") ? name + strlen("VALKEY") : name, OTHER_PASSWORDS[i]))
            return false;
    return (text_ends_with(name, "PASSWORD") || text_ends_with(name, "PASSWORD_FILE")) &&
           from_variable(hunt, name);
}

static bool from_other_variables(const struct hunt *hunt)
{
    const struct container *container = hunt->search->container;
    for (size_t i = 0; i < container->env_count; i++)
        if (from_likely_variable(hunt, container->env[i].name))
            return true;
    for (size_t i = 0; i < container->env_secret_count; i++) {
        const struct env_secret *source = &container->env_secrets[i];
        const struct secret *secret = credentials_read(hunt->search, source->name, hunt->fault);
        for (size_t j = 0; secret && j < secret->data.count; j++)
            if (from_likely_variable(hunt, arena_printf(hunt->search->arena, "%s%s", source->prefix,
                                                        secret->data.items[j].key)))
                return true;
    }
    return false;
}

/* A Secret of ACL users, under the user's name. The official chart mounts it in its init container only. */
static bool from_user_file(const struct hunt *hunt, const char *user)
{
    const struct pod_spec *spec = hunt->search->spec;
    const char *long_key = arena_printf(hunt->search->arena, "%s-password", user);
    for (size_t i = 0; i <= spec->init_container_count; i++) {
        const struct container *container = i ? &spec->init_containers[i - 1] : hunt->search->container;
        struct secret_file *files;
        size_t count = credentials_files(hunt->search, container, NULL, &files, hunt->fault);
        for (size_t j = 0; j < count; j++)
            if ((text_equal(files[j].key, user) || text_equal(files[j].key, long_key)) &&
                take_key(hunt, files[j].secret, files[j].key, files[j].content))
                return true;
    }
    return false;
}

static bool from_setting(const struct hunt *hunt)
{
    struct arena *arena = hunt->search->arena;
    struct span key = span_of(hunt->search->settings->auth_secret);
    struct span name = span_cut(&key, '/');
    if (from_key(hunt, arena_strndup(arena, name.at, name.length), arena_strndup(arena, key.at, key.length)))
        return true;
    if (hunt->fault->reason)
        return false;
    return fault_set(arena, hunt->fault, FAULT_NO_PASSWORD,
                     "Secret %.*s has no password under key %.*s; correct shardwarden.io/auth-secret",
                     SPAN_ARGS(name), SPAN_ARGS(key));
}

bool password_find(const struct credential_search *search, struct password *password, struct fault *fault)
{
    const struct hunt hunt = {search, password, fault};
    const char *user = search->settings->auth_user;
    *password = (struct password){0};
    *fault = (struct fault){0};
    note_previous_in_files(&hunt);
    if (*search->settings->auth_secret)
        return from_setting(&hunt);
    if ((*user && from_user_file(&hunt, user)) || from_flag(&hunt) || from_usual_variables(&hunt) ||
        from_other_variables(&hunt) || (!*user && from_user_file(&hunt, "default")))
        return true;
    if (fault->reason)
        return false;
    return fault_set(search->arena, fault, FAULT_NO_PASSWORD,
                     "Valkey asks for a password and the pod's spec shows none; set "
                     "shardwarden.io/auth-secret to NAME/KEY of a Secret that the pod refers to");
}
