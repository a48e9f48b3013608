/* What a command's name stands for: a function, a builtin, a shell, a script, the server, or a stranger. */
#include <string.h>

#include "base/memory.h"
#include "policy/startup/files.h"
#include "policy/startup/shell.h"

/* These write no configuration, and start none of their arguments. */
static const char HARMLESS[] =
    "chgrp chmod chown cut date getent grep head id killall ls mkdir nslookup pgrep "
    "pidof ping pkill redis-cli seq sha256sum sleep stat sync sysctl tail trap "
    "ulimit umask valkey-cli wait wc";

static bool is_among(const char *names, const char *name)
{
    for (struct span rest = span_of(names); rest.length;)
        if (span_is(span_cut(&rest, ' '), name))
            return true;
    return false;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_server(const char *path)
{
    return is_among("valkey-server redis-server", base_name(path));
}

static bool is_shell(const char *path)
{
    return is_among("sh bash ash dash", base_name(path));
}

static struct file read_file(struct shell *shell, const char *path)
{
    return files_read(shell->reading, shell->container, files_path(shell->reading, shell->directory, path));
}

static struct outcome succeed(struct shell *shell, struct words words)
{
    (void)shell, (void)words;
    return SUCCESS;
}

static struct outcome fail(struct shell *shell, struct words words)
{
    (void)shell, (void)words;
    return FAILURE;
}

static struct outcome leave(struct shell *shell, enum flow flow, struct words words)
{
    shell->flow = flow;
    return (struct outcome){!words.count || text_equal(words.items[0], "0"), shell->is_guessing};
}

/* The server did start, so a guess that leads to an exit was wrong, and so is any way to a failure. */
static struct outcome builtin_exit(struct shell *shell, struct words words)
{
    bool fails = words.count && !text_equal(words.items[0], "0");
    return !shell->is_subshell && (shell->is_guessing || fails) ? SUCCESS : leave(shell, FLOW_EXIT, words);
}

static struct outcome builtin_return(struct shell *shell, struct words words)
{
    return leave(shell, FLOW_RETURN, words);
}

static struct outcome builtin_break(struct shell *shell, struct words words)
{
    return leave(shell, FLOW_BREAK, words_from(words, words.count));
}

static struct outcome builtin_continue(struct shell *shell, struct words words)
{
    return leave(shell, FLOW_CONTINUE, words_from(words, words.count));
}

static struct outcome builtin_exec(struct shell *shell, struct words words)
{
    if (!words.count)
        return SUCCESS;
    struct outcome outcome = shell_run_command(shell, words);
    (void)builtin_exit(shell, (struct words){0});
    return outcome;
}

static struct outcome builtin_eval(struct shell *shell, struct words words)
{
    struct buf *script = reading_buffer(shell->reading);
    for (size_t i = 0; i < words.count; i++) {
        reading_add(shell->reading, script, span_of(words.items[i]));
        buf_puts(script, " ");
    }
    return shell_run_script(shell, buf_text(script));
}

static struct outcome builtin_source(struct shell *shell, struct words words)
{
    struct file file = read_file(shell, words.count ? words.items[0] : "");
    if (!file.is_known) {
        shell->unset_value = file.text;
        return programs_give_up(shell);
    }
    struct outcome outcome = file.text ? shell_run_script(shell, file.text) : FAILURE;
    shell->flow = shell->flow == FLOW_RETURN ? FLOW_ON : shell->flow;
    return outcome;
}

static struct outcome builtin_set(struct shell *shell, struct words words)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (text_equal(word, "--") || (*word != '-' && *word != '+')) {
            shell->parameters = words_from(words, i + (*word == '-'));
            break;
        }
        i += text_ends_with(word, "o");
    }
    return SUCCESS;
}

static struct outcome builtin_shift(struct shell *shell, struct words words)
{
    int64_t count = 1;
    (void)span_to_int(span_of(words.count ? words.items[0] : ""), 0, INT32_MAX, &count);
    shell->parameters = words_from(shell->parameters, (size_t)count);
    return SUCCESS;
}

static struct outcome builtin_cd(struct shell *shell, struct words words)
{
    shell->directory =
        files_path(shell->reading, shell->directory, words.count ? words.items[0] : UNKNOWN_TEXT);
    return SUCCESS;
}

static bool take_setting(struct shell *shell, const char *word)
{
    size_t length = syntax_name_length(word);
    if (length && word[length] == '=')
        shell_set(shell, reading_copy(shell->reading, (struct span){word, length}), word + length + 1);
    return length && word[length] == '=';
}

/* An assignment that was written out has been made already. These came from a substitution. */
static struct outcome builtin_export(struct shell *shell, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        if (!take_setting(shell, words.items[i]) && !reading_is_known(words.items[i]))
            shell->unset_value = words.items[i];
    return SUCCESS;
}

static struct outcome builtin_unset(struct shell *shell, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        shell_set(shell, words.items[i], NULL);
    return SUCCESS;
}

static struct outcome builtin_read(struct shell *shell, struct words words)
{
    const char *input = shell->input ? shell->input : UNKNOWN_TEXT;
    bool has_line = *input;
    size_t length = strcspn(input, "\n");
    struct span line = span_trim((struct span){input, length});
    (void)reading_spend(shell->reading, length);
    shell->input = input + length + (input[length] == '\n');
    for (size_t i = 0; i < words.count; i++)
        if (*words.items[i] != '-')
            shell_set(
                shell, words.items[i],
                reading_copy(shell->reading, i + 1 < words.count ? span_cut(&line, ' ') : span_trim(line)));
    return has_line ? SUCCESS : FAILURE;
}

/* Every program is taken to be installed. */
static struct outcome print_program(struct shell *shell, struct words words)
{
    shell_print(shell, span_of(words.count ? words.items[words.count - 1] : ""));
    shell_print(shell, span_of("\n"));
    return SUCCESS;
}

static struct outcome builtin_command(struct shell *shell, struct words words)
{
    return words.count && *words.items[0] == '-' ? print_program(shell, words)
                                                 : shell_run_command(shell, words);
}

static struct outcome run_env(struct shell *shell, struct words words)
{
    struct shell child = *shell;
    while (words.count && (*words.items[0] == '-' || take_setting(&child, words.items[0])))
        words = words_from(words, 1);
    return words.count ? shell_run_command(&child, words) : programs_give_up(shell);
}

static program *find_builtin(const char *name)
{
    static const struct {
        const char *names;
        program *run;
    } builtins[] = {
        {": true", succeed},
        {"false", fail},
        {"exit", builtin_exit},
        {"return", builtin_return},
        {"break", builtin_break},
        {"continue", builtin_continue},
        {"exec", builtin_exec},
        {"eval", builtin_eval},
        {". source", builtin_source},
        {"set", builtin_set},
        {"shift", builtin_shift},
        {"cd", builtin_cd},
        {"export local readonly declare", builtin_export},
        {"unset", builtin_unset},
        {"read", builtin_read},
        {"which", print_program},
        {"command", builtin_command},
        {"env", run_env},
    };
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (is_among(builtins[i].names, name))
            return builtins[i].run;
    return programs_find(name);
}

/* `words` start with the script's name. */
static struct outcome run_in_new_shell(struct shell *shell, const char *script, struct words words)
{
    struct shell child = *shell;
    child.name = words.count ? words.items[0] : "sh";
    child.parameters = words_from(words, 1);
    return shell_run_script(&child, script);
}

static struct outcome run_shell(struct shell *shell, struct words words)
{
    bool is_inline = false;
    for (; words.count && *words.items[0] == '-';
         words = words_from(words, 1 + text_ends_with(words.items[0], "o")))
        is_inline |= words.items[0][1] != '-' && strchr(words.items[0], 'c');
    const char *script = !words.count ? shell->input
                         : is_inline  ? words.items[0]
                                      : read_file(shell, words.items[0]).text;
    return run_in_new_shell(shell, script ? script : UNKNOWN_TEXT, words_from(words, is_inline));
}

static struct outcome start_server(struct shell *shell, struct words words)
{
    if (shell->container != shell->walk->server ||
        (words.count && is_among("-v --version", words.items[0]))) {
        shell_print(shell, span_of(UNKNOWN_TEXT "\n"));
        return SUCCESS;
    }
    shell->walk->directives = directives_read(shell->reading, shell->container, shell->directory, words.items,
                                              words.count, shell->input);
    shell->walk->has_started = true;
    return SUCCESS;
}

static struct outcome call_function(struct shell *shell, const struct statement *body, struct words words)
{
    struct words parameters = shell->parameters;
    const struct binding *hidden = shell->hidden;
    shell->parameters = words;
    struct outcome outcome = shell_run_list(shell, body);
    for (; shell->hidden != hidden; shell->hidden = shell->hidden->next)
        shell_bind(shell, *shell->hidden);
    shell->parameters = parameters;
    shell->flow = shell->flow == FLOW_EXIT ? FLOW_EXIT : FLOW_ON;
    return outcome;
}

/* Such as tini, gosu or an image's entry point: it is taken to run the command among its arguments. */
static struct outcome run_stranger(struct shell *shell, struct words words)
{
    for (size_t i = 1; i < words.count; i++)
        if (is_server(words.items[i]) || is_shell(words.items[i]) || text_equal(words.items[i - 1], "--") ||
            text_ends_with(words.items[i], ".sh") || is_among(HARMLESS, words.items[i])) {
            shell->walk->is_unsure |=
                !is_among("tini dumb-init gosu su-exec timeout nice", base_name(words.items[0]));
            return shell_run_command(shell, words_from(words, i));
        }
    return programs_give_up(shell);
}

static struct outcome run_named(struct shell *shell, const char *name, struct words words)
{
    struct words arguments = words_from(words, 1);
    for (const struct binding *each = shell->bindings; each && reading_spend(shell->reading, 1);
         each = each->next)
        if (each->function && text_equal(each->name, name))
            return call_function(shell, each->function, arguments);
    struct file file = strchr(name, '/') ? read_file(shell, name) : (struct file){0};
    if (file.is_known && file.text)
        return run_in_new_shell(shell, file.text, words);
    program *run = is_server(name)  ? start_server
                   : is_shell(name) ? run_shell
                                    : find_builtin(base_name(name));
    if (run)
        return run(shell, arguments);
    if (!is_among(HARMLESS, base_name(name)))
        return run_stranger(shell, words);
    shell_print(shell, span_of(UNKNOWN_TEXT "\n"));
    return shell_guess(shell);
}

struct outcome shell_run_command(struct shell *shell, struct words words)
{
    if (!words.count || shell->walk->has_started)
        return SUCCESS;
    if (shell->depth == 2 * READING_MAX_DEPTH || !reading_spend(shell->reading, READING_STEP + words.count))
        return programs_give_up(shell);
    shell->depth++;
    struct outcome outcome = run_named(shell, words.items[0], words);
    shell->depth--;
    return outcome;
}
