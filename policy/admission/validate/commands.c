#include "policy/admission/validate/commands.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/memory.h"

enum {
    LONGEST_LINE = 1 << 20,
    SENTINEL_PORT = 26379,
    BUS_PORT_OFFSET = 10000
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

const char *commands_find_home_probe(struct arena *arena, json_object *containers)
{
    static const char *const probes[] = {"livenessProbe", "readinessProbe"};
    struct buf *line = buf_new(arena, LONGEST_LINE);
    for (size_t i = 0; i < json_count(containers); i++) {
        for (size_t j = 0; j < COUNT_OF(probes); j++) {
            buf_clear(line);
            add_words(line, json_at(json_member(json_item(containers, i), probes[j]), "exec.command"));
            if (strstr(buf_text(line), "_local_and_primary") || strstr(buf_text(line), "_local_and_master"))
                return container_field(arena, i, probes[j]);
        }
    }
    return NULL;
}

/* What a container says of cluster mode, as a set. */
enum {
    SAYS_NO = 1,
    SAYS_YES = 2,
    SAYS_SOMETHING = 4 /* such as a variable */
};

static bool starts_with_word(const char *value, const char *word)
{
    value += strspn(value, " \t=\"'\\\n");
    return strncasecmp(value, word, strlen(word)) == 0 && strchr(" \t\n\"';\\", value[strlen(word)]);
}

static unsigned said_by_value(const char *value)
{
    return starts_with_word(value, "no")    ? SAYS_NO
           : starts_with_word(value, "yes") ? SAYS_YES
                                            : SAYS_SOMETHING;
}

static unsigned said_in_text(const char *text)
{
    static const char option[] = "cluster-enabled";
    unsigned said = 0;
    for (const char *at = strstr(text, option); at; at = strstr(at + 1, option))
        said |= said_by_value(at + strlen(option));
    return said;
}

static unsigned said_in_env(json_object *env)
{
    unsigned said = 0;
    for (size_t i = 0; i < json_count(env); i++) {
        const char *name = json_text(json_item(env, i), "name"),
                   *value = json_text(json_item(env, i), "value");
        if (text_equal(name, "VALKEY_CLUSTER_ENABLED") || text_equal(name, "REDIS_CLUSTER_ENABLED"))
            said |= said_by_value(value ? value : "");
        else if (text_ends_with(name, "_EXTRA_FLAGS"))
            said |= value ? said_in_text(value) : SAYS_SOMETHING;
    }
    return said;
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

/* A script is not interpreted, so what it says counts only if it has no branch, comment or search. */
static bool may_not_mean_it(const char *line)
{
    static const char *const signs[] = {"if ", "case ", "] &&", "||", "# ", "#cluster", "grep ", "sed "};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(line, signs[i]))
            return true;
    return false;
}

static bool follows_a_primary(const char *line)
{
    for (struct span word = take_word(&line); word.length; word = take_word(&line))
        if ((span_is(word, "--replicaof") || span_is(word, "--slaveof")) && !starts_with_word(line, "no"))
            return true;
    return false;
}

/* Bitnami's images without cluster mode are told their role so. */
static bool is_given_a_role(json_object *env)
{
    for (size_t i = 0; i < json_count(env); i++) {
        const char *name = json_text(json_item(env, i), "name");
        if (text_equal(name, "VALKEY_REPLICATION_MODE") || text_equal(name, "REDIS_REPLICATION_MODE"))
            return true;
    }
    return false;
}

static const char *read_command(struct buf *line, json_object *container)
{
    buf_clear(line);
    add_words(line, json_member(container, "command"));
    add_words(line, json_member(container, "args"));
    return buf_text(line);
}

static bool is_sentinel_program(struct span name)
{
    return span_is(name, "valkey-sentinel") || span_is(name, "redis-sentinel");
}

/* A longer name of a container may come from the release's, and so proves nothing. */
static bool is_sentinel(json_object *container, const char *line)
{
    const char *image = span_of(json_text(container, "image")).at;
    struct span tagged = take_program(&image), pinned = span_cut(&tagged, '@');
    if (text_equal(json_text(container, "name"), "sentinel") || is_sentinel_program(span_cut(&pinned, ':')))
        return true;
    while (*line) {
        struct span word = take_program(&line);
        if (is_sentinel_program(word) || span_is(word, "--sentinel") || span_is(word, "start-sentinel.sh"))
            return true;
    }
    return false;
}

/* Where a script hides the program, the Sentinel's file or its port may still show. 26379 is also the bus of
 * a server on 16379. */
static bool hints_at_sentinel(json_object *container, const char *line)
{
    json_object *ports = json_member(container, "ports");
    bool has_port = false, may_be_bus = false;
    for (size_t i = 0; i < json_count(ports); i++) {
        int64_t port = json_int(json_item(ports, i), "containerPort", 0);
        has_port |= port == SENTINEL_PORT;
        may_be_bus |= port == SENTINEL_PORT - BUS_PORT_OFFSET;
    }
    return (has_port && !may_be_bus) || strstr(line, "/sentinel.conf");
}

static const char *find_container(struct arena *arena, json_object *pod_spec, struct buf *line,
                                  bool (*matches)(json_object *container, const char *line))
{
    static const char *const lists[] = {"containers", "initContainers"};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        json_object *containers = json_member(pod_spec, lists[list]);
        for (size_t i = 0; i < json_count(containers); i++) {
            json_object *container = json_item(containers, i);
            bool keeps_running = list == 0 || text_equal(json_text(container, "restartPolicy"), "Always");
            if (keeps_running && matches(container, read_command(line, container)))
                return arena_printf(arena, "spec.template.spec.%s[%zu]", lists[list], i);
        }
    }
    return NULL;
}

static void note_sign(struct arena *arena, const char **sign, bool shows, size_t container,
                      const char *member)
{
    if (shows && !*sign)
        *sign = container_field(arena, container, member);
}

struct server_signs commands_read_server(struct arena *arena, json_object *pod_spec)
{
    json_object *containers = json_member(pod_spec, "containers");
    struct buf *buffer = buf_new(arena, LONGEST_LINE);
    struct server_signs signs = {.sentinel = find_container(arena, pod_spec, buffer, is_sentinel)};
    signs.sentinel_is_certain = signs.sentinel != NULL;
    if (!signs.sentinel)
        signs.sentinel = find_container(arena, pod_spec, buffer, hints_at_sentinel);
    unsigned said = 0;
    for (size_t i = 0; i < json_count(containers); i++) {
        json_object *container = json_item(containers, i), *env = json_member(container, "env");
        const char *line = read_command(buffer, container);
        const char *words = json_count(json_member(container, "args")) ? "args" : "command";
        unsigned in_words = said_in_text(line), in_env = said_in_env(env);
        said |= in_words | in_env;
        note_sign(arena, &signs.cluster_mode_off,
                  in_words == SAYS_NO || shows_whole_configuration(container, line), i, words);
        note_sign(arena, &signs.cluster_mode_off, in_env == SAYS_NO, i, "env");
        note_sign(arena, &signs.cluster_mode_on, in_words == SAYS_YES && !may_not_mean_it(line), i, words);
        note_sign(arena, &signs.cluster_mode_on, in_env == SAYS_YES, i, "env");
        note_sign(arena, &signs.plain_replication, follows_a_primary(line), i, words);
        note_sign(arena, &signs.plain_replication, is_given_a_role(env), i, "env");
    }
    if (said != SAYS_YES)
        signs.cluster_mode_on = NULL;
    if (said & (SAYS_YES | SAYS_SOMETHING))
        signs.cluster_mode_off = signs.plain_replication = NULL;
    return signs;
}
