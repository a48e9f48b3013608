#include "policy/access/spec.h"

#include <string.h>

#include "base/memory.h"

static const char *const SERVER_PREFIXES[] = {"VALKEY_", "REDIS_"};

const struct env_var *spec_env(const struct container *container, const char *name)
{
    for (size_t i = container->env_count; i-- > 0;) /* the last one wins */
        if (text_equal(container->env[i].name, name))
            return &container->env[i];
    return NULL;
}

const char *spec_server_env(const struct container *container, const char *suffix)
{
    for (size_t i = container->env_count; i-- > 0;)
        for (size_t j = 0; j < COUNT_OF(SERVER_PREFIXES); j++) {
            struct span name = span_of(container->env[i].name);
            if (span_skip(&name, SERVER_PREFIXES[j]) && span_is(name, suffix))
                return container->env[i].value;
        }
    return "";
}

/* The next word of a shell script, roughly: a quoted string and $(...) are one word. */
static struct span next_word(const char **script)
{
    const char *at = *script + strspn(*script, " \t\r\n\\;");
    bool quoted = *at == '"' || *at == '\'';
    size_t length = strcspn(at, " \t\r\n;");
    if (quoted)
        length = *at++ == '"' ? strcspn(at, "\"") : strcspn(at, "'");
    else if (text_starts_with(at, "$(") && strchr(at, ')'))
        length = strcspn(at, ")") + 1;
    *script = at + length + (quoted && at[length]);
    return (struct span){at, length};
}

static void find_in_script(struct arena *arena, const char *script, const char *flag, const char **value)
{
    while (*script)
        if (span_is(next_word(&script), flag)) {
            struct span word = next_word(&script);
            *value = arena_strndup(arena, word.at, word.length);
        }
}

const char *spec_flag(struct arena *arena, const struct container *container, const char *flag)
{
    const char *value = "";
    find_in_script(arena, spec_server_env(container, "EXTRA_FLAGS"), flag, &value);
    for (size_t i = 0; i < container->word_count; i++) {
        if (text_equal(container->words[i], flag) && i + 1 < container->word_count)
            value = container->words[++i];
        else
            find_in_script(arena, container->words[i], flag, &value);
    }
    return value;
}

const char *spec_variable(struct arena *arena, const char *word)
{
    if (*word++ != '$')
        return NULL;
    const char *closing = *word == '{' ? "}" : *word == '(' ? ")" : "";
    word += strlen(closing);
    size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    return length && text_equal(word + length, closing) ? arena_strndup(arena, word, length) : NULL;
}

const char *spec_flag_value(struct arena *arena, const struct container *container, const char *flag)
{
    const char *word = spec_flag(arena, container, flag);
    const char *name = spec_variable(arena, word);
    const struct env_var *variable = name ? spec_env(container, name) : NULL;
    return variable ? variable->value : word;
}

static bool containers_refer_to(const struct container *containers, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < containers[i].env_count; j++)
            if (text_equal(containers[i].env[j].secret_name, name))
                return true;
        for (size_t j = 0; j < containers[i].env_secret_count; j++)
            if (text_equal(containers[i].env_secrets[j].name, name))
                return true;
    }
    return false;
}

bool spec_refers_to_secret(const struct pod_spec *spec, const char *name)
{
    if (text_is_empty(name))
        return false;
    for (size_t i = 0; i < spec->volume_count; i++)
        if (text_equal(spec->volumes[i].secret_name, name))
            return true;
    return containers_refer_to(spec->containers, spec->container_count, name) ||
           containers_refer_to(spec->init_containers, spec->init_container_count, name);
}

const char *spec_file_path(struct arena *arena, const struct mount *mount, const struct volume *volume,
                           const char *key)
{
    const char *file = volume->secret_items.count ? pairs_get(&volume->secret_items, key) : key;
    if (!file)
        return NULL;
    if (!text_is_empty(mount->sub_path)) {
        struct span rest = span_of(file);
        if (span_is(rest, mount->sub_path))
            return mount->path;
        if (!span_skip(&rest, mount->sub_path) || !span_skip(&rest, "/"))
            return NULL;
        file = rest.at;
    }
    return arena_printf(arena, "%s%s%s", mount->path, text_ends_with(mount->path, "/") ? "" : "/", file);
}
