#include "policy/startup/directives.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "policy/startup/files.h"

struct loader {
    struct reading *reading;
    const struct container *container;
    struct directives *directives;
};

static char unescape_in_double_quotes(const char **at)
{
    static const char letters[] = "nrtba", meanings[] = "\n\r\t\b\a";
    const char *escape = *at;
    if (escape[1] == 'x' && isxdigit((unsigned char)escape[2]) && isxdigit((unsigned char)escape[3])) {
        *at += 3;
        return (char)strtol((char[]){escape[2], escape[3], '\0'}, NULL, 16);
    }
    const char *letter = strchr(letters, *++*at);
    return letter ? meanings[letter - letters] : **at;
}

/* Unquotes one word in place. Returns what follows it, or NULL if a quote stays open. Older servers refuse
 * text right after a closing quote, and newer ones join it. */
static char *cut_word(char *word)
{
    const char *at = word;
    char *out = word, quote = '\0';
    for (; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
        if (quote == '"' && at[0] == '\\' && at[1])
            *out++ = unescape_in_double_quotes(&at);
        else if (quote == '\'' && at[0] == '\\' && at[1] == '\'')
            *out++ = *++at;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? '\0' : *at;
        else
            *out++ = *at;
    }
    char *rest = word + (at - word) + (*at != '\0');
    *out = '\0';
    return quote ? NULL : rest;
}

bool directives_split(struct reading *reading, struct span line, struct directive *directive)
{
    *directive = (struct directive){0};
    if (!reading_spend(reading, READING_STEP + line.length))
        return false;
    for (char *at = arena_strndup(reading->arena, line.at, line.length); at; at = cut_word(at)) {
        at += strspn(at, " \t\r\n\v\f");
        if (!*at)
            return true;
        if (!reading_spend(reading, 4 * sizeof at))
            break;
        *ARENA_PUSH(reading->arena, directive->words, directive->count) = at;
    }
    return false;
}

bool directive_is(const struct directive *directive, const char *name)
{
    return directive->count > 1 && strcasecmp(directive->words[0], name) == 0;
}

const struct directive *directives_find(const struct directives *directives, const char *name)
{
    for (size_t i = directives->count; i-- > 0;)
        if (directive_is(&directives->items[i], name))
            return &directives->items[i];
    return NULL;
}

static void load_file(const struct loader *loader, const char *name, int depth);

static void note_unread(struct directives *directives, const struct origin *origin, int depth)
{
    directives->has_gap = true;
    if (directives->unread)
        return;
    directives->unread = origin;
    directives->unread_is_included = depth > 0;
}

static void load_text(const struct loader *loader, const char *text, const struct origin *file, int depth)
{
    struct reading *reading = loader->reading;
    struct directives *directives = loader->directives;
    for (struct span rest = span_of(text); rest.length && reading_spend(reading, 1);) {
        struct span whole = span_cut(&rest, '\n'), line = span_trim(whole);
        (void)reading_spend(reading, whole.length - line.length);
        struct directive directive;
        if (!line.length || *line.at == '#') {
            (void)reading_spend(reading, line.length);
            continue;
        }
        if (!directives_split(reading, line, &directive) || !directive.count) {
            directives->has_gap = true;
            continue;
        }
        directive.file = file;
        if (!reading_is_known(directive.words[0]))
            note_unread(directives, reading_gap(reading, directive.words[0]), depth);
        directives->has_gap |=
            memmem(line.at, line.length, "$(", 2) != NULL; /* left for something else to fill */
        /* What stands after a value may be more options. */
        for (size_t i = 2; i < directive.count; i++)
            directives->has_gap |= !reading_is_known(directive.words[i]);
        if (directive_is(&directive, "include"))
            load_file(loader, directive.words[1], depth + 1);
        else
            *ARENA_PUSH(reading->arena, directives->items, directives->count) = directive;
        if (directive_is(&directive, "dir"))
            directives->directory = files_path(reading, directives->directory, directive.words[1]);
    }
}

static void load_file(const struct loader *loader, const char *name, int depth)
{
    const char *path = files_path(loader->reading, loader->directives->directory, name), **paths = &path;
    size_t count =
        strpbrk(name, "*?[") ? files_matching(loader->reading, loader->container, path, &paths) : 1;
    if (count == 0) /* a volume that shows nothing may yet hold a match */
        loader->directives->has_gap |= !files_read(loader->reading, loader->container, path).is_known;
    for (size_t i = 0; i < count && reading_spend(loader->reading, READING_STEP); i++) {
        struct file file = files_read(loader->reading, loader->container, paths[i]);
        if (file.text && depth < READING_MAX_DEPTH)
            load_text(loader, file.text, file.origin, depth);
        else
            loader->directives->has_gap = true;
    }
}

static void add_quoted(struct reading *reading, struct buf *options, const char *value)
{
    buf_puts(options, "\"");
    for (; *value && reading_spend(reading, 2); value++) {
        buf_puts(options, strchr("\"\\\n", *value) ? "\\" : "");
        buf_add(options, *value == '\n' ? "n" : value, 1);
    }
    buf_puts(options, "\" ");
}

/* An option becomes a line. The word after a bare name is its value, even if it starts with two dashes. */
static const char *options_as_text(struct reading *reading, const char *const *arguments, size_t count)
{
    struct buf *options = reading_buffer(reading);
    bool wants_value = false;
    for (size_t i = 0; i < count; i++) {
        const char *word = arguments[i];
        if (wants_value || !text_starts_with(word, "--")) {
            add_quoted(reading, options, word);
            wants_value = false;
            continue;
        }
        struct directive parts;
        buf_puts(options, "\n");
        reading_add(reading, options, span_of(word + 2));
        buf_puts(options, " ");
        wants_value = directives_split(reading, span_of(word), &parts) && parts.count == 1 &&
                      strcasecmp(word, "--save") != 0 && strcasecmp(word, "--sentinel") != 0;
    }
    return buf_text(options);
}

struct directives directives_read(struct reading *reading, const struct container *container,
                                  const char *directory, const char *const *arguments, size_t count,
                                  const char *input)
{
    struct directives directives = {.directory = directory};
    const struct loader loader = {reading, container, &directives};
    bool input_first = count && text_equal(arguments[0], "-");
    size_t first = count && (input_first || *arguments[0] != '-');
    bool input_last = count > first && text_equal(arguments[count - 1], "-");
    if (first && !input_first)
        load_file(&loader, arguments[0], 0);
    if (input_first || input_last)
        load_text(&loader, input ? input : UNKNOWN_TEXT, NULL, 0);
    if (count > first)
        load_text(&loader, options_as_text(reading, arguments + first, count - first - input_last), NULL, 0);
    const struct directive *users = directives_find(&directives, "aclfile");
    if (users && *users->words[1])
        load_file(&loader, users->words[1], 1);
    directives.has_gap |= !reading_spend(reading, 0);
    return directives;
}
