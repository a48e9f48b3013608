#include "policy/startup/startup.h"

#include <string.h>

#include "policy/startup/shell.h"
#include "policy/startup/variables.h"

/* The entry point of Valkey's image starts the server for options or a file, and adds VALKEY_EXTRA_FLAGS. */
static void run_container(struct reading *reading, struct walk *walk, const struct container *container)
{
    struct shell shell = shell_open(reading, walk, container);
    struct words words = {0};
    bool has_entry_point = container->command_count == 0, is_server = container == walk->server;
    const char *first = container->word_count ? container->words[0] : "-";
    if (has_entry_point && is_server && (*first == '-' || text_ends_with(first, ".conf")))
        words_add(reading, &words, "valkey-server");
    for (size_t i = 0; i < container->word_count && reading_spend(reading, 1); i++)
        words_add(reading, &words, variables_expand(reading, container, container->words[i]));
    if (has_entry_point && is_server && variables_get_if_shown(reading, container, "VALKEY_EXTRA_FLAGS"))
        shell_expand(&shell, "$VALKEY_EXTRA_FLAGS", &words);
    walk->is_unsure |= has_entry_point;
    (void)shell_run_command(&shell, words);
}

static struct walk walk_through(struct reading *reading, const struct container *container, bool guess)
{
    struct walk walk = {.guess = guess, .server = container};
    reading->written = NULL;
    reading->spent = 0;
    for (size_t i = 0; i < reading->spec->init_container_count && reading_spend(reading, 1); i++)
        run_container(reading, &walk, &reading->spec->init_containers[i]);
    /* An init container reaches the server only through files, and any that no script wrote is unknown
     * anyway. */
    bool files_are_unsure = walk.is_unsure;
    walk.is_unsure = reading->has_read_shared_file = false;
    run_container(reading, &walk, container);
    walk.is_unsure |= files_are_unsure && reading->has_read_shared_file;
    return walk;
}

struct startup startup_read(struct reading *reading, const struct container *container)
{
    struct startup startup = {.is_complete = true};
    for (int way = 0; way < 2; way++) {
        struct walk walk = walk_through(reading, container, way == 0);
        startup.is_complete &= walk.has_started && !walk.is_unsure && !walk.directives.has_gap;
        if (walk.has_started)
            startup.ways[startup.way_count++] = walk.directives;
        if (!walk.has_guessed)
            break;
    }
    reading->spent = 0;
    return startup;
}

const char *startup_value(const struct startup *startup, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < startup->way_count; i++) {
        const struct directive *directive = directives_find(&startup->ways[i], name);
        if (directive && value && !text_equal(value, directive->words[1]))
            return NULL;
        value = directive ? directive->words[1] : value;
    }
    return value && reading_is_known(value) ? value : NULL;
}

bool startup_lacks(const struct startup *startup, const char *name)
{
    for (size_t i = 0; i < startup->way_count; i++)
        if (directives_find(&startup->ways[i], name))
            return false;
    return startup->is_complete;
}

/* The flag may stand within quotes, as in `su -c "valkey-server --port 7000"`, whose closing one is dropped.
 */
static const char *word_after(struct reading *reading, const char *script, const char *flag)
{
    const char *last = NULL;
    for (const char *at = script; (at = strstr(at, flag));) {
        at += strlen(flag);
        const char *gap = at + (*at == '"' || *at == '\'');
        last = *gap && strchr(" \t\n\\", *gap) ? gap : last;
    }
    if (!last)
        return NULL;
    struct span word = syntax_next_word(&last);
    size_t bare = strcspn(word.at, "\"'");
    if (bare && bare < word.length && !memchr(word.at, '(', bare))
        word.length = bare;
    return reading_copy(reading, word);
}

static const char *as_shell_word(struct reading *reading, const struct container *container, const char *word)
{
    struct walk walk = {0};
    struct shell shell = shell_open(reading, &walk, container);
    return shell_expand_whole(&shell, word);
}

const char *startup_mentioned(struct reading *reading, const struct container *container, const char *flag)
{
    for (size_t i = container->word_count; i-- > 0;) {
        if (i && text_equal(container->words[i - 1], flag)) {
            const char *value = variables_expand(reading, container, container->words[i]);
            return *value == '$' && *container->words[i] == '$' ? as_shell_word(reading, container, value)
                                                                : value;
        }
        const char *word =
            strstr(container->words[i], flag)
                ? word_after(reading, variables_expand(reading, container, container->words[i]), flag)
                : NULL;
        if (word)
            return as_shell_word(reading, container, word);
    }
    const char *word = word_after(reading, variables_of_server(reading, container, "EXTRA_FLAGS"), flag);
    return word ? as_shell_word(reading, container, word) : "";
}
