#include "policy/startup/reading.h"

#include <string.h>

enum {
    INDEX_BITS = 7,
    INDEX_MASK = (1 << INDEX_BITS) - 1,
    HIGH_BIT = 0x80, /* keeps an index from being a blank, a quote or the end of a string */
};

struct known_source {
    enum source_kind kind;
    const char *name;
    const struct source *source;
};

static const struct origin UNKNOWN = {.description = "the output of a program", .text = UNKNOWN_TEXT};

const struct source *reading_source(struct reading *reading, enum source_kind kind, const char *name)
{
    static const struct source not_given = {.error = "it is not given", .not_given = true};
    static const struct source too_many = {.error = "the pod is past the limits of what is read"};
    if (!reading->sources.read)
        return &not_given;
    for (size_t i = 0; i < reading->known_count && reading_spend(reading, 1); i++)
        if (reading->known[i].kind == kind && text_equal(reading->known[i].name, name))
            return reading->known[i].source;
    if (!reading_spend(reading, 0) ||
        (kind == SOURCE_CONFIG_MAP && (reading->config_map_count++ >= READING_MAX_CONFIG_MAPS ||
                                       reading->config_map_bytes >= READING_MAX_CONFIG_MAP_BYTES)))
        return &too_many;
    const struct source *source = reading->sources.read(reading->sources.context, kind, name);
    reading->config_map_bytes += kind == SOURCE_CONFIG_MAP ? source_size(source) : 0;
    *ARENA_PUSH(reading->arena, reading->known, reading->known_count) =
        (struct known_source){kind, name, source};
    return source;
}

static const struct origin *add_origin(struct reading *reading, struct origin origin)
{
    (void)reading_spend(reading,
                        READING_STEP + reading->origin_count + strlen(origin.description) +
                            (origin.text && !origin.source ? strlen(origin.text) / READING_SCAN : 0));
    for (size_t i = 0; i < reading->origin_count; i++) {
        const struct origin *known = reading->origins[i];
        if (text_equal(known->description, origin.description) &&
            (origin.source ||
             (origin.text ? text_equal(known->text, origin.text) : *known->text == STAND_IN_MARK)))
            return known;
    }
    bool has_room = reading->origin_count < READING_MAX_ORIGINS;
    size_t number = has_room ? reading->origin_count + 1 : 0;
    if (!origin.text)
        origin.text =
            arena_printf(reading->arena, "%c%c%c", STAND_IN_MARK, (int)(HIGH_BIT | number >> INDEX_BITS),
                         (int)(HIGH_BIT | (number & INDEX_MASK)));
    origin.size = strlen(origin.text);
    origin.length = without_line_ends(origin.text).length;
    (void)reading_spend(reading, origin.length / READING_SCAN + origin.size - origin.length);
    struct origin *kept = ARENA_NEW(reading->arena, struct origin, 1);
    *kept = origin;
    if (has_room)
        *ARENA_PUSH(reading->arena, reading->origins, reading->origin_count) = kept;
    return kept;
}

/* A script may make a file's name out of a secret, and only a source that was read vouches for a key. */
static bool may_be_shown(struct reading *reading, const char *key)
{
    for (size_t i = 0; i < reading->origin_count; i++) {
        const struct origin *origin = reading->origins[i];
        if (!reading_spend(reading, origin->size / READING_SCAN))
            return false;
        if (origin->source && origin->length && memmem(key, strlen(key), origin->text, origin->length))
            return false;
        if (origin->source && origin->kind == SOURCE_SECRET && strstr(origin->text, key))
            return false;
    }
    return reading_is_known(key);
}

const struct origin *reading_key(struct reading *reading, enum source_kind kind, const char *name,
                                 const char *key)
{
    const struct source *source = reading_source(reading, kind, name);
    const char *text = source->error ? NULL : pairs_get(&source->data, key);
    (void)reading_spend(reading, source->data.count);
    if (!text && !source->error)
        return NULL;
    const char *description =
        text || may_be_shown(reading, key)
            ? arena_printf(reading->arena, "key %.253s of %s %.253s", key, source_kind_name(kind), name)
            : arena_printf(reading->arena, "a key of %s %.253s", source_kind_name(kind), name);
    return add_origin(reading, (struct origin){description, text, source, kind, name, 0, 0});
}

const struct origin *reading_note(struct reading *reading, const char *description, const char *text)
{
    return add_origin(reading, (struct origin){.description = description, .text = text});
}

bool reading_is_known(const char *text)
{
    return !strchr(text, STAND_IN_MARK);
}

const struct origin *reading_gap(const struct reading *reading, const char *text)
{
    const char *mark = strchr(text, STAND_IN_MARK);
    if (!mark)
        return NULL;
    if (!(mark[1] & HIGH_BIT) || !(mark[2] & HIGH_BIT))
        return &UNKNOWN;
    size_t number = (size_t)(mark[1] & INDEX_MASK) << INDEX_BITS | (size_t)(mark[2] & INDEX_MASK);
    return number && number <= reading->origin_count ? reading->origins[number - 1] : &UNKNOWN;
}

struct span without_line_ends(const char *text)
{
    struct span span = span_of(text);
    while (span.length && (text[span.length - 1] == '\n' || text[span.length - 1] == '\r'))
        span.length--;
    return span;
}

const struct origin *reading_origin_of_text(const struct reading *reading, const char *text)
{
    for (size_t i = 0; i < reading->origin_count; i++)
        if (reading->origins[i]->text == text)
            return reading->origins[i];
    return NULL;
}

const struct origin *reading_origin_of(struct reading *reading, const char *text, bool as_part)
{
    struct span wanted = without_line_ends(text);
    for (size_t i = 0; i < reading->origin_count; i++) {
        const struct origin *origin = reading->origins[i];
        if ((as_part || origin->length == wanted.length) &&
            reading_spend(reading, origin->length / READING_SCAN) &&
            memmem(origin->text, origin->length, wanted.at, wanted.length))
            return origin;
    }
    return NULL;
}

bool reading_spend(struct reading *reading, size_t amount)
{
    reading->spent += amount;
    return reading->spent <= READING_BUDGET;
}

struct buf *reading_buffer(struct reading *reading)
{
    (void)reading_spend(reading, READING_STEP);
    return buf_new(reading->arena, READING_BUDGET);
}

void reading_add(struct reading *reading, struct buf *buffer, struct span text)
{
    if (reading_spend(reading, text.length))
        buf_add(buffer, text.at, text.length);
}

const char *reading_copy(struct reading *reading, struct span text)
{
    return reading_spend(reading, text.length + sizeof(void *))
               ? arena_strndup(reading->arena, text.at, text.length)
               : UNKNOWN_TEXT;
}
