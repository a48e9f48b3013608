/* sed, as far as `s/old/new/` with `^`, `$`, `.`, `*` and `[...]`. regcomp is no use here: a pattern from a
 * pod could make it take any time and memory. */
#include <ctype.h>
#include <string.h>

#include "policy/startup/files.h"
#include "policy/startup/shell.h"

enum {
    MAX_ATOMS = 128
};

struct atom {
    const char *glob; /* for one character; NULL for a literal */
    char literal;
    bool repeats;
};

struct substitution {
    struct atom atoms[MAX_ATOMS];
    size_t count;
    bool from_start, to_end, is_global;
    struct span replacement;
};

/* Each of these moves `*at` past what it has read, and is false for what is not understood. */
static bool parse_atom(struct reading *reading, const char **at, struct atom *atom)
{
    const char *start = *at;
    if (start[0] == '[') {
        const char *end = start[1] && start[2] ? strchr(start + 2 + (start[1] == '^'), ']') : NULL;
        if (!end)
            return false;
        struct buf *glob = reading_buffer(reading);
        for (; *at <= end; ++*at)
            reading_add(reading, glob, **at == '\\' ? span_of("\\\\") : (struct span){*at, 1});
        atom->glob = buf_text(glob);
        return !strstr(atom->glob, "[:");
    }
    if (start[0] == '\\' && (!ispunct((unsigned char)start[1]) || strchr("(){}+?<>", start[1])))
        return false;
    *atom = (struct atom){start[0] == '.' ? "?" : NULL, start[start[0] == '\\'], false};
    *at += 1 + (start[0] == '\\');
    return true;
}

static bool parse_substitution(struct reading *reading, const char **at, struct substitution *rule)
{
    if ((*at)[0] != 's' || !(*at)[1])
        return false;
    char delimiter = (*at)[1];
    *rule = (struct substitution){.from_start = (*at)[2] == '^'};
    for (*at += 2 + rule->from_start; **at != delimiter;) {
        if (**at == '$' && (*at)[1] == delimiter)
            rule->to_end = *(*at)++;
        else if (**at == '*' && rule->count)
            rule->atoms[rule->count - 1].repeats = *(*at)++;
        else if (!**at || rule->count == MAX_ATOMS || !parse_atom(reading, at, &rule->atoms[rule->count++]))
            return false;
    }
    const char *start = ++*at;
    for (; **at && **at != delimiter; *at += 1 + (**at == '\\' && (*at)[1]))
        continue;
    if (!**at)
        return false;
    rule->replacement = (struct span){start, (size_t)((*at)++ - start)};
    rule->is_global = **at == 'g';
    *at += rule->is_global;
    return strchr("; \n", **at) != NULL;
}

static bool fits(struct reading *reading, const struct atom *atom, char letter)
{
    return atom->glob ? files_pattern_fits(reading, atom->glob, (char[]){letter, '\0'}, 0)
                      : letter == atom->literal;
}

/* The end of the longest match of the atoms from `index` on, or NULL. */
static const char *match(struct reading *reading, const struct substitution *rule, size_t index,
                         const char *at, const char *end)
{
    if (!reading_spend(reading, 1))
        return NULL;
    if (index == rule->count)
        return !rule->to_end || at == end ? at : NULL;
    const struct atom *atom = &rule->atoms[index];
    size_t most = 0;
    while (at + most < end && (atom->repeats || !most) && fits(reading, atom, at[most]) &&
           reading_spend(reading, 1))
        most++;
    for (size_t taken = most + 1; taken-- > !atom->repeats;) {
        const char *found = match(reading, rule, index + 1, at + taken, end);
        if (found)
            return found;
    }
    return NULL;
}

static void add_replacement(struct reading *reading, struct buf *out, struct span replacement,
                            struct span found)
{
    for (const char *at = replacement.at;
         at < replacement.at + replacement.length && reading_spend(reading, 1); at++) {
        bool is_escaped = *at == '\\';
        at += is_escaped;
        reading_add(reading, out,
                    !is_escaped && *at == '&'  ? found
                    : is_escaped && *at == 'n' ? span_of("\n")
                                               : (struct span){at, 1});
    }
}

static void substitute_in_line(struct reading *reading, const struct substitution *rule, struct span line,
                               struct buf *out)
{
    const char *kept = line.at, *end = line.at + line.length;
    for (const char *at = line.at;
         at <= end && (at == line.at || !rule->from_start) && reading_spend(reading, 0);) {
        const char *found = match(reading, rule, 0, at, end);
        if (found && (found > at || at > kept || at == line.at)) {
            reading_add(reading, out, (struct span){kept, (size_t)(at - kept)});
            add_replacement(reading, out, rule->replacement, (struct span){at, (size_t)(found - at)});
            kept = found;
            if (!rule->is_global)
                break;
        }
        if (at == end)
            break;
        at = found && found > at ? found : at + 1;
    }
    reading_add(reading, out, (struct span){kept, (size_t)(end - kept)});
}

/* NULL if the script is not understood. */
static const char *edit(struct reading *reading, const char *script, const char *text)
{
    struct substitution rule;
    for (script += strspn(script, "; \n"); *script; script += strspn(script, "; \n")) {
        if (!reading_spend(reading, READING_STEP) || !parse_substitution(reading, &script, &rule))
            return NULL;
        struct buf *out = reading_buffer(reading);
        while (*text && reading_spend(reading, 1)) {
            struct span line = {text, strcspn(text, "\n")};
            text += line.length;
            substitute_in_line(reading, &rule, line, out);
            buf_puts(out, *text ? "\n" : "");
            text += *text != '\0';
        }
        text = buf_text(out);
    }
    return text;
}

/* A file that is edited in a way that is not understood most likely keeps most of its lines. */
static void edit_in_place(struct shell *shell, const char *script, const char *name)
{
    struct reading *reading = shell->reading;
    const char *text = programs_input(shell, (struct words){&name, 1}), *edited = edit(reading, script, text);
    const char *path = files_path(reading, shell->directory, name);
    files_write(reading, shell->container, path, edited ? edited : text, false);
    if (!edited)
        files_write(reading, shell->container, path, "\n" UNKNOWN_TEXT "\n", true);
}

struct outcome program_sed(struct shell *shell, struct words words)
{
    struct buf *script = reading_buffer(shell->reading);
    struct words files = {0};
    bool is_in_place = false, has_script = false;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bool is_option = *word == '-', announces = text_equal(word, "-e") && i + 1 < words.count;
        if (text_starts_with(word, "-i")) {
            is_in_place = true;
        } else if (is_option || !has_script) { /* any other option is not understood, as a script is not */
            reading_add(shell->reading, script, span_of(announces ? words.items[++i] : word));
            buf_puts(script, "\n");
            has_script |= announces || !is_option;
        } else {
            words_add(shell->reading, &files, word);
        }
    }
    for (size_t i = 0; is_in_place && i < files.count && reading_spend(shell->reading, script->length); i++)
        edit_in_place(shell, buf_text(script), files.items[i]);
    const char *edited =
        is_in_place ? "" : edit(shell->reading, buf_text(script), programs_input(shell, files));
    if (!edited)
        return programs_give_up(shell);
    shell_print(shell, span_of(edited));
    return SUCCESS;
}
