#include "base/yaml.h"

#include <json-c/linkhash.h>
#include <string.h>
#include <yaml.h>

#include "base/memory.h"
#include "base/yaml_scalar.h"
#include "base/yaml_source.h"

/* What a value would take with its aliases expanded. */
struct weight {
    size_t values, bytes;
    int height;
};

struct node {
    json_object *value; /* a reference of its own, or NULL for null */
    struct weight weight;
};

/* A null is no json_object, so its parent keeps its line. */
struct blank {
    const char *key; /* or the index, in a list */
    int line;
};

/* The user data of a value. */
struct lines {
    int own; /* 0 until it is known */
    struct blank *blanks;
    size_t blank_count;
};

struct reader {
    struct arena *arena;
    struct error *error;
    struct yaml_source source;
    yaml_parser_t parser;
    yaml_event_t event;
    struct weight total;
    json_object *anchor_indexes; /* of this document: from a name into `anchors` */
    struct node *anchors;
    size_t anchor_count;
};

static bool read_node(struct reader *reader, int depth, struct node *node);

static int current_line(const struct reader *reader)
{
    return reader->source.first_line + (int)reader->event.start_mark.line;
}

static struct lines *lines_of(struct reader *reader, json_object *value)
{
    if (!json_object_get_userdata(value))
        json_object_set_userdata(value, ARENA_NEW(reader->arena, struct lines, 1), NULL);
    return json_object_get_userdata(value);
}

/* An alias keeps the line of its anchor, which is where a fault must be mended. */
static void set_line(struct reader *reader, json_object *value, int line)
{
    if (value && !lines_of(reader, value)->own)
        lines_of(reader, value)->own = line;
}

static void add_blank(struct reader *reader, json_object *parent, struct blank blank)
{
    struct lines *lines = lines_of(reader, parent);
    *ARENA_PUSH(reader->arena, lines->blanks, lines->blank_count) = blank;
}

static bool syntax_error(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    struct span text = reader->source.text;
    int line = reader->source.first_line + (int)parser->problem_mark.line;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < parser->problem_offset && i < text.length; i++)
            line += text.at[i] == '\n';
        return error_set(reader->error, "line %d: %s; save the file as UTF-8 text", line, parser->problem);
    }
    const char *slip = yaml_source_find_slip(reader->source, &line);
    if (slip)
        return error_set(reader->error, "line %d: %s", line, slip);
    if (!parser->context)
        return error_set(reader->error, "line %d: %s", line, parser->problem);
    return error_set(reader->error, "line %d: %s, %s that starts on line %d", line, parser->problem,
                     parser->context, reader->source.first_line + (int)parser->context_mark.line);
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || syntax_error(reader);
}

static bool spend(struct reader *reader, int depth, struct weight weight)
{
    int line = current_line(reader);
    reader->total.values += weight.values;
    reader->total.bytes += weight.bytes;
    if (depth + weight.height > YAML_MAX_DEPTH)
        return error_set(reader->error, "line %d: nesting passes the limit of %d levels", line,
                         YAML_MAX_DEPTH);
    if (reader->total.values > YAML_MAX_VALUES)
        return error_set(reader->error,
                         "line %d: with aliases expanded, the input passes the limit of %d values", line,
                         YAML_MAX_VALUES);
    if (reader->total.bytes > YAML_MAX_BYTES)
        return error_set(reader->error,
                         "line %d: with aliases expanded, the input passes the limit of %d MiB", line,
                         YAML_MAX_BYTES >> 20);
    return true;
}

static bool read_alias(struct reader *reader, int depth, struct node *node)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    int64_t index = json_int(json_member(reader->anchor_indexes, name), "", -1);
    if (index < 0)
        return error_set(reader->error, "line %d: *%.60s refers to no anchor that ends before it",
                         current_line(reader), name);
    *node = reader->anchors[index];
    json_object_get(node->value);
    return spend(reader, depth, node->weight);
}

static json_object *read_scalar(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value, *tag = (const char *)event->data.scalar.tag;
    bool typed = tag ? text_equal(tag, YAML_INT_TAG) || text_equal(tag, YAML_FLOAT_TAG) ||
                           text_equal(tag, YAML_BOOL_TAG) || text_equal(tag, YAML_NULL_TAG)
                     : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return typed ? yaml_scalar_resolve(text, event->data.scalar.length)
                 : memory_checked(json_object_new_string_len(text, (int)event->data.scalar.length));
}

static bool read_child(struct reader *reader, int depth, struct node *parent, struct node *child)
{
    if (!read_node(reader, depth + 1, child))
        return false;
    if (parent->weight.height <= child->weight.height)
        parent->weight.height = child->weight.height + 1;
    return true;
}

static bool read_sequence(struct reader *reader, int depth, struct node *node)
{
    node->value = memory_checked(json_object_new_array_ext(4));
    while (advance(reader)) {
        struct node item;
        int line = current_line(reader);
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (!read_child(reader, depth, node, &item))
            return false;
        set_line(reader, item.value, line);
        if (!item.value)
            add_blank(reader, node->value,
                      (struct blank){arena_printf(reader->arena, "%zu", json_count(node->value)), line});
        if (json_object_array_add(node->value, item.value) != 0)
            memory_exhausted();
    }
    return false;
}

static void put(json_object *object, const char *key, json_object *value)
{
    if (json_object_object_add(object, key, json_object_get(value)) != 0)
        memory_exhausted();
}

/* As in kubectl, and against the YAML specification, a merge overrides the keys that stand before it. */
static bool merge(struct reader *reader, json_object *object, json_object *from)
{
    bool is_list = json_object_is_type(from, json_type_array);
    for (size_t i = is_list ? json_count(from) : 1; i > 0; i--) {
        json_object *mapping = is_list ? json_item(from, i - 1) : from;
        struct json_object_iter member;
        if (!json_object_is_type(mapping, json_type_object))
            return false;
        json_object_object_foreachC(mapping, member) put(object, member.key, member.val);
        const struct lines *lines = lines_of(reader, mapping);
        for (size_t j = 0; j < lines->blank_count; j++)
            add_blank(reader, object, lines->blanks[j]);
    }
    return true;
}

static bool read_member(struct reader *reader, int depth, struct node *node)
{
    struct node key = {0}, value = {0};
    int line = current_line(reader);
    bool plain =
        reader->event.type == YAML_SCALAR_EVENT && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool ok = read_child(reader, depth, node, &key);
    if (ok && (!key.value || key.weight.height > 0))
        ok = error_set(reader->error, "line %d: a key must be text%s", line,
                       key.value ? "; if this is a template, render it first" : "");
    ok = ok && advance(reader) && read_child(reader, depth, node, &value);
    if (ok) {
        const char *name = json_object_get_string(key.value);
        set_line(reader, value.value, line);
        if (!value.value)
            add_blank(reader, node->value, (struct blank){arena_strdup(reader->arena, name), line});
        if (!plain || !text_equal(name, "<<"))
            put(node->value, name, value.value);
        else if (!merge(reader, node->value, value.value))
            ok = error_set(reader->error, "line %d: << takes a mapping, or a list of mappings", line);
    }
    json_object_put(key.value);
    json_object_put(value.value);
    return ok;
}

static bool read_mapping(struct reader *reader, int depth, struct node *node)
{
    node->value = memory_checked(json_object_new_object());
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return true;
        if (!read_member(reader, depth, node))
            return false;
    }
    return false;
}

static void add_anchor(struct reader *reader, const char *name, int line, const struct node *node)
{
    json_object *index = memory_checked(json_object_new_int64((int64_t)reader->anchor_count));
    put(reader->anchor_indexes, name, index);
    json_object_put(index);
    *ARENA_PUSH(reader->arena, reader->anchors, reader->anchor_count) = *node;
    set_line(reader, json_adopt(reader->arena, json_object_get(node->value)), line);
}

static bool read_value(struct reader *reader, int depth, struct node *node)
{
    const yaml_event_t *event = &reader->event;
    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_mapping = event->type == YAML_MAPPING_START_EVENT;
    const yaml_char_t *name = is_scalar    ? event->data.scalar.anchor
                              : is_mapping ? event->data.mapping_start.anchor
                                           : event->data.sequence_start.anchor;
    const char *anchor = name ? arena_strdup(reader->arena, (const char *)name) : NULL;
    int line = current_line(reader);
    struct weight before = reader->total;

    node->weight = (struct weight){1, is_scalar ? event->data.scalar.length : 0, !is_scalar};
    if (!spend(reader, depth, node->weight))
        return false;
    if (is_scalar)
        node->value = read_scalar(event);
    else if (!(is_mapping ? read_mapping : read_sequence)(reader, depth, node))
        return false;
    node->weight.values = reader->total.values - before.values;
    node->weight.bytes = reader->total.bytes - before.bytes;
    if (anchor)
        add_anchor(reader, anchor, line, node);
    return true;
}

/* Starts at the node's first event, and ends at its last. */
static bool read_node(struct reader *reader, int depth, struct node *node)
{
    *node = (struct node){0};
    if ((reader->event.type == YAML_ALIAS_EVENT ? read_alias : read_value)(reader, depth, node))
        return true;
    json_object_put(node->value);
    node->value = NULL;
    return false;
}

static bool read_document(struct reader *reader, json_object *documents)
{
    struct node root = {0};
    reader->anchor_indexes = memory_checked(json_object_new_object());
    bool ok = advance(reader);
    int line = current_line(reader);
    ok = ok && read_node(reader, 0, &root);
    set_line(reader, root.value, line);
    if (root.value && json_object_array_add(documents, root.value) != 0)
        memory_exhausted();
    json_object_put(reader->anchor_indexes);
    return ok;
}

static bool read_source(struct reader *reader, json_object *documents)
{
    bool ok;
    if (!yaml_parser_initialize(&reader->parser))
        memory_exhausted();
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)reader->source.text.at,
                                 reader->source.text.length);
    do {
        ok = advance(reader);
        if (ok && reader->event.type == YAML_DOCUMENT_START_EVENT)
            ok = read_document(reader, documents);
    } while (ok && reader->event.type != YAML_STREAM_END_EVENT);
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    return ok;
}

json_object *yaml_read(struct arena *arena, struct span text, struct error *error)
{
    if (text.length > YAML_MAX_BYTES) {
        error_set(error, "the input passes the limit of %d MiB", YAML_MAX_BYTES >> 20);
        return NULL;
    }
    json_object *documents = json_adopt(arena, memory_checked(json_object_new_array()));
    struct reader reader = {.arena = arena, .error = error};
    struct yaml_source *sources;
    size_t count = text.length ? yaml_source_split(arena, text, &sources) : 0;
    for (size_t i = 0; i < count; i++) {
        reader.source = sources[i];
        if (!read_source(&reader, documents))
            return NULL;
    }
    return documents;
}

static struct span take_step(struct span *field)
{
    span_skip(field, ".");
    if (span_skip(field, "["))
        return span_cut(field, ']');
    struct span step = {field->at, strcspn(field->at, ".[")};
    *field = (struct span){field->at + step.length, field->length - step.length};
    return step;
}

int yaml_line(json_object *value, const char *field)
{
    int line = 0;
    for (struct span rest = span_of(field); value;) {
        const struct lines *lines = json_object_get_userdata(value);
        char key[320];
        int64_t index;
        line = lines && lines->own ? lines->own : line;
        if (rest.length == 0)
            break;
        struct span step = take_step(&rest);
        if (json_count(value) && span_to_int(step, 0, INT32_MAX, &index))
            value = json_item(value, (size_t)index);
        else
            value = text_copy(key, sizeof key, step) ? json_member(value, key) : NULL;
        for (size_t i = 0; !value && lines && i < lines->blank_count; i++)
            if (span_is(step, lines->blanks[i].key))
                line = lines->blanks[i].line;
    }
    return line;
}
