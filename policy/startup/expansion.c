/* Words: quotes, variables, substitutions, splitting and patterns. */
#include <ctype.h>
#include <string.h>

#include "policy/startup/files.h"
#include "policy/startup/shell.h"
#include "policy/startup/variables.h"

#define SEPARATORS " \t\n"

struct expansion {
    struct shell *shell;
    struct words *fields; /* NULL where the result is one text */
    struct buf *field;
    bool is_open;    /* there is a field, even if it is empty */
    bool is_pattern; /* the field has a wildcard outside quotes */
    bool is_quoted;
    bool is_document; /* quotes are text */
};

void shell_bind(struct shell *shell, struct binding binding)
{
    struct binding *kept = ARENA_NEW(shell->reading->arena, struct binding, 1);
    (void)reading_spend(shell->reading, sizeof binding);
    *kept = binding;
    kept->next = shell->bindings;
    shell->bindings = kept;
}

static struct words one_word(struct shell *shell, const char *word)
{
    struct words words = {0};
    if (word)
        words_add(shell->reading, &words, word);
    return words;
}

void shell_set(struct shell *shell, const char *name, const char *value)
{
    shell_bind(shell, (struct binding){.name = name, .values = one_word(shell, value)});
}

struct words shell_variable(struct shell *shell, const char *name)
{
    int64_t number;
    if (text_equal(name, "@") || text_equal(name, "*"))
        return shell->parameters;
    if (text_equal(name, "#"))
        return one_word(shell, arena_printf(shell->reading->arena, "%zu", shell->parameters.count));
    if (span_to_int(span_of(name), 0, INT32_MAX, &number))
        return one_word(shell, number == 0 ? shell->name
                               : (size_t)number <= shell->parameters.count
                                   ? shell->parameters.items[number - 1]
                                   : NULL);
    for (const struct binding *each = shell->bindings; each && reading_spend(shell->reading, 1);
         each = each->next)
        if (!each->function && text_equal(each->name, name))
            return each->values;
    if (!syntax_name_length(name) || text_equal(name, "RANDOM"))
        return one_word(shell, UNKNOWN_TEXT);
    const char *value = variables_get(shell->reading, shell->container, name);
    (void)reading_spend(shell->reading, value ? strlen(value) / READING_SCAN : 0);
    bool is_set = value && reading_is_known(value);
    return one_word(shell, !is_set && text_equal(name, "HOSTNAME") ? shell->reading->pod_name
                           : !is_set && text_equal(name, "PWD")    ? shell->directory
                           : value                                 ? value
                                                                   : shell->unset_value);
}

static void close_field(struct expansion *expansion)
{
    struct shell *shell = expansion->shell;
    struct reading *reading = shell->reading;
    const char *field = reading_copy(reading, buf_span(expansion->field)), **paths = NULL;
    size_t count =
        expansion->is_pattern
            ? files_matching(reading, shell->container, files_path(reading, shell->directory, field), &paths)
            : 0;
    for (size_t i = 0; i < count; i++)
        words_add(reading, expansion->fields, paths[i]);
    if (!count && (expansion->is_open || *field))
        words_add(reading, expansion->fields, field);
    buf_clear(expansion->field);
    expansion->is_open = expansion->is_pattern = false;
}

static void add_text(struct expansion *expansion, struct span text)
{
    reading_add(expansion->shell->reading, expansion->field, text);
}

static void add_value(struct expansion *expansion, const char *value)
{
    while (expansion->fields && !expansion->is_quoted && strpbrk(value, SEPARATORS) &&
           reading_spend(expansion->shell->reading, 1)) {
        size_t length = strcspn(value, SEPARATORS);
        add_text(expansion, (struct span){value, length});
        close_field(expansion);
        value += length + 1;
    }
    add_text(expansion, span_of(value));
}

static void add_values(struct expansion *expansion, struct words values, bool keeps_apart)
{
    for (size_t i = 0; i < values.count && reading_spend(expansion->shell->reading, 1); i++) {
        if (i && keeps_apart && expansion->fields)
            close_field(expansion);
        else if (i)
            add_value(expansion, " ");
        add_value(expansion, values.items[i]);
        expansion->is_open |= expansion->is_quoted;
    }
    if (keeps_apart && !values.count)
        expansion->is_open = false;
}

static void add_output(struct expansion *expansion, const char *script)
{
    struct shell subshell = *expansion->shell;
    subshell.is_subshell = true;
    subshell.output = reading_buffer(subshell.reading);
    (void)shell_run_script(&subshell, script);
    struct span output = buf_span(subshell.output);
    while (output.length && output.at[output.length - 1] == '\n')
        output.length--;
    add_value(expansion, reading_copy(subshell.reading, output));
}

/* ${NAME#pattern}, with ## for the longest match, and % or %% for one at the end. */
static const char *trimmed(struct shell *shell, const char *value, const char *operation)
{
    bool longest = operation[1] == operation[0], at_start = operation[0] == '#';
    const char *pattern = shell_expand_whole(shell, operation + 1 + longest);
    size_t length = strlen(value);
    if (!reading_is_known(value) || !reading_is_known(pattern))
        return UNKNOWN_TEXT;
    for (size_t i = 0; i <= length && reading_spend(shell->reading, 1); i++) {
        size_t size = longest ? length - i : i;
        const char *part =
            at_start ? reading_copy(shell->reading, (struct span){value, size}) : value + length - size;
        if (files_pattern_fits(shell->reading, pattern, part, 0))
            return at_start ? value + size
                            : reading_copy(shell->reading, (struct span){value, length - size});
    }
    return value;
}

static void add_word(struct expansion *expansion, const char *word);

static size_t parameter_length(const char *text)
{
    size_t length = syntax_name_length(text);
    return length ? length : *text && (isdigit((unsigned char)*text) || strchr("@*#?$!-", *text));
}

/* What stands between the braces of ${...}. */
static void add_parameter(struct expansion *expansion, const char *text)
{
    struct shell *shell = expansion->shell;
    struct span rest = span_of(text + parameter_length(text));
    const char *name = reading_copy(shell->reading, (struct span){text, parameter_length(text)});
    struct words values = shell_variable(shell, name);
    bool keeps_apart = span_skip(&rest, "[@]") || *name == '@';
    if (!keeps_apart && !span_skip(&rest, "[*]") && *name != '*' && values.count)
        values.count = 1;
    const char *value = values.count ? values.items[0] : "";
    bool has_colon = span_skip(&rest, ":"), is_set = values.count && (*value || !has_colon);
    char sign = *rest.at;
    /* The image may set what the pod does not. */
    shell->walk->is_unsure |= !sign && !values.count && syntax_name_length(name) && !keeps_apart;
    if (!sign || sign == '?' || (is_set && (sign == '-' || sign == '='))) {
        add_values(expansion, values, keeps_apart);
    } else if (sign == '=') {
        value = shell_expand_whole(shell, rest.at + 1);
        shell_set(shell, name, value);
        add_value(expansion, value);
    } else if (sign == '-' || (sign == '+' && is_set)) {
        add_word(expansion, rest.at + 1);
    } else if (sign != '+') {
        add_value(expansion,
                  !has_colon && (sign == '#' || sign == '%') ? trimmed(shell, value, rest.at) : UNKNOWN_TEXT);
    }
}

/* At a dollar or a backtick. Returns what follows the substitution. */
static const char *add_substitution(struct expansion *expansion, const char *at)
{
    struct reading *reading = expansion->shell->reading;
    size_t opening = at[0] == '`' ? 1 : 2, length = parameter_length(at + 1);
    if (at[0] == '$' && at[1] != '(' && at[1] != '{') {
        if (length)
            add_parameter(expansion, reading_copy(reading, (struct span){at + 1, length}));
        else
            add_text(expansion, span_of(at[1] == '\'' && !expansion->is_quoted ? UNKNOWN_TEXT : "$"));
        return at + 1 + length;
    }
    const char *end = syntax_skip(at);
    length = (size_t)(end - at);
    const char *inner =
        reading_copy(reading, (struct span){at + opening, length > opening ? length - opening - 1 : 0});
    if (text_starts_with(at, "${"))
        add_parameter(expansion, inner);
    else if (text_starts_with(at, "$(("))
        add_text(expansion, span_of(UNKNOWN_TEXT));
    else
        add_output(expansion, inner);
    return end;
}

static bool is_escape(const struct expansion *expansion, const char *at)
{
    return at[0] == '\\' && at[1] &&
           (!expansion->is_quoted || strchr("$`\\\n", at[1]) || (at[1] == '"' && !expansion->is_document));
}

/* Returns what follows the one character, escape, quoted string or substitution. */
static const char *add_piece(struct expansion *expansion, const char *at)
{
    if (is_escape(expansion, at)) {
        add_text(expansion, (struct span){at + 1, at[1] != '\n'});
        return at + 2;
    }
    if (*at == '$' || *at == '`')
        return add_substitution(expansion, at);
    if (*at == '\'' && !expansion->is_quoted) {
        add_text(expansion, (struct span){at + 1, strcspn(at + 1, "'")});
        expansion->is_open = true;
        return syntax_skip(at);
    }
    if (*at == '"' && !expansion->is_document) {
        expansion->is_quoted = !expansion->is_quoted;
        expansion->is_open |= expansion->is_quoted;
    } else if (strchr(SEPARATORS, *at)) { /* only within ${NAME:+...} can it be outside quotes */
        add_value(expansion, (char[]){*at, '\0'});
    } else {
        expansion->is_pattern |= !expansion->is_quoted && (*at == '*' || *at == '?');
        add_text(expansion, (struct span){at, 1});
    }
    return at + 1;
}

static void add_word(struct expansion *expansion, const char *word)
{
    struct shell *shell = expansion->shell;
    if (shell->depth == 2 * READING_MAX_DEPTH || text_starts_with(word, "<(")) {
        add_text(expansion, span_of(UNKNOWN_TEXT));
        return;
    }
    shell->depth++;
    while (*word && reading_spend(shell->reading, 1))
        word = add_piece(expansion, word);
    shell->depth--;
}

void shell_expand(struct shell *shell, const char *word, struct words *fields)
{
    if (!reading_spend(shell->reading, 0))
        return;
    struct expansion expansion = {.shell = shell, .fields = fields, .field = reading_buffer(shell->reading)};
    add_word(&expansion, word);
    close_field(&expansion);
}

static const char *expand_to_text(struct shell *shell, const char *word, bool is_document)
{
    if (!reading_spend(shell->reading, 0))
        return UNKNOWN_TEXT;
    struct expansion expansion = {.shell = shell,
                                  .field = reading_buffer(shell->reading),
                                  .is_quoted = is_document,
                                  .is_document = is_document};
    add_word(&expansion, word);
    return reading_spend(shell->reading, 0) ? buf_text(expansion.field) : UNKNOWN_TEXT;
}

const char *shell_expand_whole(struct shell *shell, const char *word)
{
    return expand_to_text(shell, word, false);
}

const char *shell_expand_document(struct shell *shell, const char *text)
{
    return expand_to_text(shell, text, true);
}

bool shell_assign(struct shell *shell, const char *word)
{
    size_t length = syntax_name_length(word);
    struct span rest = span_of(word + length);
    bool appends = span_skip(&rest, "+");
    if (!length || !span_skip(&rest, "="))
        return false;
    const char *name = reading_copy(shell->reading, (struct span){word, length});
    struct words old = appends ? shell_variable(shell, name) : (struct words){0}, values = {0};
    if (!span_skip(&rest, "(")) {
        struct buf *value = reading_buffer(shell->reading);
        reading_add(shell->reading, value, span_of(old.count ? old.items[0] : ""));
        reading_add(shell->reading, value, span_of(shell_expand_whole(shell, rest.at)));
        shell_set(shell, name, buf_text(value));
        return true;
    }
    for (size_t i = 0; i < old.count; i++)
        words_add(shell->reading, &values, old.items[i]);
    for (struct span item = syntax_next_word(&rest.at); item.length; item = syntax_next_word(&rest.at))
        if (*item.at == '#')
            rest.at = strchrnul(item.at, '\n');
        else
            shell_expand(shell, reading_copy(shell->reading, item), &values);
    shell_bind(shell, (struct binding){.name = name, .values = values});
    return true;
}
