#include "policy/startup/variables.h"

#include <string.h>

/* A value in `env` sees only the entries before it. */
struct scope {
    struct reading *reading;
    const struct container *container;
    size_t env_count;
    int depth;
};

static const char *look_up(struct scope scope, const char *name);

/* `$$` is a dollar, and a reference to what is not set stays as it is written. */
static const char *expand(struct scope scope, const char *text)
{
    if (!strchr(text, '$'))
        return text;
    struct reading *reading = scope.reading;
    struct buf *out = reading_buffer(reading);
    const char *last_close = strrchr(text, ')');
    while (*text && reading_spend(reading, 1)) {
        bool is_reference = text[0] == '$' && text[1] == '(' && last_close && last_close > text;
        size_t length = is_reference ? strcspn(text, ")") + 1 : 1;
        const char *value =
            is_reference ? look_up(scope, reading_copy(reading, (struct span){text + 2, length - 3})) : NULL;
        /* What a shell would substitute is no variable of a source that was not read. */
        if (value && !reading_is_known(value) && strcspn(text, " <") < length)
            value = NULL;
        reading_add(reading, out, value ? span_of(value) : (struct span){text, length});
        text += length + (text[0] == '$' && text[1] == '$');
    }
    return reading_spend(reading, 0) ? buf_text(out) : UNKNOWN_TEXT;
}

static const char *value_of(struct scope scope, const struct env_var *variable)
{
    struct reading *reading = scope.reading;
    const struct origin *origin;
    if (!text_is_empty(variable->source_name)) {
        origin = reading_key(reading, variable->from_secret ? SOURCE_SECRET : SOURCE_CONFIG_MAP,
                             variable->source_name, variable->key);
        return origin ? origin->text : NULL;
    }
    const char *text = text_is_empty(variable->field_path)                 ? expand(scope, variable->value)
                       : text_equal(variable->field_path, "metadata.name") ? reading->pod_name
                                                                           : NULL;
    origin = reading_note(reading, arena_printf(reading->arena, "env var %.253s", variable->name), text);
    return origin->text;
}

static enum source_kind kind_of(const struct env_source *source)
{
    return source->is_secret ? SOURCE_SECRET : SOURCE_CONFIG_MAP;
}

/* A source that was not read may or may not have the key, so one that has it comes first. */
static const char *from_sources(struct scope scope, const char *name)
{
    const struct origin *unread = NULL;
    for (size_t i = scope.container->env_source_count; i-- > 0 && reading_spend(scope.reading, 1);) {
        const struct env_source *source = &scope.container->env_sources[i];
        struct span key = span_of(name);
        const struct origin *origin = span_skip(&key, source->prefix)
                                          ? reading_key(scope.reading, kind_of(source), source->name, key.at)
                                          : NULL;
        if (origin && !origin->source->error)
            return origin->text;
        if (origin && (!unread || (unread->kind == SOURCE_CONFIG_MAP && source->is_secret)))
            unread = origin;
    }
    return unread ? unread->text : NULL;
}

static const char *look_up(struct scope scope, const char *name)
{
    if (++scope.depth > READING_MAX_DEPTH || !reading_spend(scope.reading, scope.env_count))
        return UNKNOWN_TEXT;
    while (scope.env_count > 0) {
        const struct env_var *variable = &scope.container->env[--scope.env_count];
        const char *value = text_equal(variable->name, name) ? value_of(scope, variable) : NULL;
        if (value)
            return value;
    }
    return from_sources(scope, name);
}

const char *variables_get(struct reading *reading, const struct container *container, const char *name)
{
    return look_up((struct scope){reading, container, container->env_count, 0}, name);
}

const char *variables_get_if_shown(struct reading *reading, const struct container *container,
                                   const char *name)
{
    const char *value = variables_get(reading, container, name);
    const struct origin *origin = reading_origin_of_text(reading, value);
    bool is_shown = !origin || !origin->source || !origin->source->not_given;
    for (size_t i = 0; !is_shown && i < container->env_count && reading_spend(reading, 1); i++)
        is_shown = text_equal(container->env[i].name, name);
    return is_shown ? value : NULL;
}

const char *variables_of_server(struct reading *reading, const struct container *container,
                                const char *suffix)
{
    const char *valkey =
        variables_get_if_shown(reading, container, arena_printf(reading->arena, "VALKEY_%s", suffix));
    if (valkey && reading_is_known(valkey))
        return valkey;
    const char *redis =
        variables_get_if_shown(reading, container, arena_printf(reading->arena, "REDIS_%s", suffix));
    return redis ? redis : valkey ? valkey : "";
}

size_t variables_list(struct reading *reading, const struct container *container, const char ***names)
{
    size_t count = 0;
    *names = NULL;
    for (size_t i = 0; i < container->env_count; i++)
        *ARENA_PUSH(reading->arena, *names, count) = container->env[i].name;
    for (size_t i = 0; i < container->env_source_count; i++) {
        const struct env_source *from = &container->env_sources[i];
        const struct pairs *data = &reading_source(reading, kind_of(from), from->name)->data;
        for (size_t j = 0; j < data->count && reading_spend(reading, READING_STEP); j++)
            *ARENA_PUSH(reading->arena, *names, count) =
                arena_printf(reading->arena, "%.253s%.253s", from->prefix, data->items[j].key);
    }
    return count;
}

const char *variables_expand(struct reading *reading, const struct container *container, const char *word)
{
    return expand((struct scope){reading, container, container->env_count, 0}, word);
}
