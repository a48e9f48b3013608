#include "policy/admission/validate/commands.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/memory.h"

enum {
    LONGEST_LINE = 1 << 20
};

static const char *container_field(struct arena *arena, size_t index, const char *member)
{
    return arena_printf(arena, "spec.template.spec.containers[%zu].%s", index, member);
}

static void add_words(struct buf *line, json_object *words)
{
    for (size_t i = 0; i < json_count(words); i++) {
        const char *word = json_text(json_item(words, i), "");
        buf_puts(line, word ? word : "");
        buf_puts(line, " ");
    }
}

static bool reads_state(const char *line)
{
    const char *state = strstr(line, "state:ok");
    bool cut_short = state && (state == line || (!isalnum((unsigned char)state[-1]) && state[-1] != '_'));
    return strstr(line, "cluster_state") || (cut_short && strcasestr(line, "cluster"));
}

/* A script is not interpreted: any sign of a second way to pass is taken for one. */
static bool demands_state_ok(const char *line)
{
    static const char *const signs[] = {"slots_",    "known_nodes", "cluster_size",   "state:fail",
                                        "state:ok|", "state:ok\\|", "|cluster_state", "exit 0",
                                        "true",      "if ",         "case "};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(line, signs[i]))
            return false;
    for (const char *at = strstr(line, "||"); at; at = strstr(at + 2, "||"))
        if (!text_starts_with(at + 2 + strspn(at + 2, " "), "exit"))
            return false;
    return strstr(line, "state:ok") != NULL;
}

const char *commands_find_state_probe(struct arena *arena, json_object *containers, bool *strict)
{
    static const char *const probes[] = {"readinessProbe", "startupProbe"};
    struct buf *line = buf_new(arena, LONGEST_LINE);
    const char *field = NULL;
    *strict = false;
    for (size_t i = 0; i < json_count(containers); i++) {
        for (size_t j = 0; j < COUNT_OF(probes) && !*strict; j++) {
            buf_clear(line);
            add_words(line, json_at(json_member(json_item(containers, i), probes[j]), "exec.command"));
            if (reads_state(buf_text(line))) {
                field = container_field(arena, i, probes[j]);
                *strict = demands_state_ok(buf_text(line));
            }
        }
    }
    return field;
}

/* What a container shows of cluster mode, from the weakest sign to the strongest. */
enum mode {
    MODE_UNSEEN,
    MODE_OFF,
    MODE_MAYBE_ON
};

static enum mode stronger(enum mode a, enum mode b)
{
    return a > b ? a : b;
}

static enum mode mode_of_value(const char *value)
{
    value += strspn(value, " \t=\"'\\\n");
    bool is_no = strncasecmp(value, "no", 2) == 0 && strchr(" \t\n\"';\\", value[2]);
    return is_no ? MODE_OFF : MODE_MAYBE_ON;
}

static enum mode mode_in_text(const char *text)
{
    static const char option[] = "cluster-enabled";
    enum mode mode = MODE_UNSEEN;
    for (const char *at = strstr(text, option); at; at = strstr(at + 1, option))
        mode = stronger(mode, mode_of_value(at + strlen(option)));
    return mode;
}

static enum mode mode_in_env(json_object *env)
{
    enum mode mode = MODE_UNSEEN;
    for (size_t i = 0; i < json_count(env); i++) {
        const char *name = json_text(json_item(env, i), "name"),
                   *value = json_text(json_item(env, i), "value");
        if (text_equal(name, "VALKEY_CLUSTER_ENABLED") || text_equal(name, "REDIS_CLUSTER_ENABLED"))
            mode = stronger(mode, mode_of_value(value ? value : ""));
        else if (text_ends_with(name, "_EXTRA_FLAGS"))
            mode = stronger(mode, value ? mode_in_text(value) : MODE_MAYBE_ON);
    }
    return mode;
}

/* Empty at the end of the line. A backslash there only continues it. */
static struct span take_word(const char **line)
{
    static const char blanks[] = " \t\n\\";
    *line += strspn(*line, blanks);
    struct span word = {*line, strcspn(*line, blanks)};
    *line += word.length;
    return word;
}

static struct span take_program(const char **line)
{
    struct span program = take_word(line);
    const char *slash = memrchr(program.at, '/', program.length);
    return slash ? (struct span){slash + 1, (size_t)(program.at + program.length - slash - 1)} : program;
}

static bool is_one_command(const char *script)
{
    struct span text = span_trim(span_of(script));
    for (size_t i = 0; i < text.length; i++)
        if (strchr(";&|<>`#", text.at[i]) || (text.at[i] == '\n' && text.at[i - 1] != '\\'))
            return false;
    return true;
}

/* The command that a line of the form `sh -c 'exec command'` runs; any other line as it is. */
static const char *without_shell(const char *line)
{
    const char *rest = line;
    struct span shell = take_program(&rest), flags;
    if (!span_is(shell, "sh") && !span_is(shell, "bash") && !span_is(shell, "ash") && !span_is(shell, "dash"))
        return line;
    do
        flags = take_word(&rest);
    while (flags.length && flags.at[0] == '-' && !memchr(flags.at, 'c', flags.length));
    if (!span_skip(&flags, "-") || !is_one_command(rest))
        return line;
    const char *command = rest;
    return span_is(take_word(&rest), "exec") ? rest : command;
}

/* A variable that stands where the value of a flag must is that value. Anywhere else it may be more flags. */
static bool has_only_visible_flags(const char *line)
{
    bool first = true, wants_value = false;
    for (struct span word = take_word(&line); word.length; word = take_word(&line), first = false) {
        bool is_variable = memchr(word.at, '$', word.length) != NULL, is_flag = span_skip(&word, "--");
        if ((first && !is_flag) || (is_variable && (is_flag || !wants_value)))
            return false;
        /* `--save` may go without a value. */
        wants_value = is_flag && !span_is(word, "save");
    }
    return true;
}

/* A server that is started with flags alone reads no file, so cluster mode is off unless a flag turns it on.
 */
static bool shows_whole_configuration(json_object *container, const char *line)
{
    const char *rest = without_shell(line);
    struct span program = take_program(&rest);
    /* Without a command, the image's entry point may add flags from the environment. */
    bool hidden_flags =
        !json_count(json_member(container, "command")) && json_count(json_member(container, "envFrom"));
    return (span_is(program, "valkey-server") || span_is(program, "redis-server")) && !hidden_flags &&
           !strstr(line, "--include") && has_only_visible_flags(rest);
}

const char *commands_find_cluster_mode_off(struct arena *arena, json_object *containers)
{
    struct buf *line = buf_new(arena, LONGEST_LINE);
    const char *field = NULL;
    for (size_t i = 0; i < json_count(containers); i++) {
        json_object *container = json_item(containers, i), *args = json_member(container, "args");
        buf_clear(line);
        add_words(line, json_member(container, "command"));
        add_words(line, args);
        enum mode in_words = mode_in_text(buf_text(line)),
                  in_env = mode_in_env(json_member(container, "env"));
        if (stronger(in_words, in_env) == MODE_MAYBE_ON)
            return NULL;
        if (!field && (in_words == MODE_OFF || shows_whole_configuration(container, buf_text(line))))
            field = container_field(arena, i, json_count(args) ? "args" : "command");
        else if (!field && in_env == MODE_OFF)
            field = container_field(arena, i, "env");
    }
    return field;
}
