/* Statements: lists, pipelines, branches, loops and redirections. */
#include "policy/startup/shell.h"

#include <string.h>

#include "policy/startup/files.h"

struct shell shell_open(struct reading *reading, struct walk *walk, const struct container *container)
{
    return (struct shell){.reading = reading,
                          .walk = walk,
                          .container = container,
                          .directory = files_start_directory(reading, container),
                          .name = "sh"};
}

struct outcome shell_guess(struct shell *shell)
{
    shell->walk->has_guessed = true;
    return (struct outcome){shell->walk->guess, true};
}

void shell_print(struct shell *shell, struct span text)
{
    if (shell->output)
        reading_add(shell->reading, shell->output, text);
}

void words_add(struct reading *reading, struct words *words, const char *word)
{
    if (reading_spend(reading, 4 * sizeof word))
        *ARENA_PUSH(reading->arena, words->items, words->count) = word;
}

struct words words_from(struct words words, size_t first)
{
    return first < words.count ? (struct words){words.items + first, words.count - first} : (struct words){0};
}

static bool goes_on(struct shell *shell)
{
    return shell->flow == FLOW_ON && !shell->walk->has_started && reading_spend(shell->reading, 1);
}

static bool declares_local(const char *word)
{
    return text_equal(word, "local") || text_equal(word, "declare");
}

static bool declares(const char *word)
{
    return text_equal(word, "export") || text_equal(word, "readonly") || declares_local(word);
}

static void hide(struct shell *shell, const char *declaration)
{
    size_t length = syntax_name_length(declaration);
    if (!length || !reading_spend(shell->reading, sizeof(struct binding)))
        return;
    const char *name = reading_copy(shell->reading, (struct span){declaration, length});
    struct binding *hidden = ARENA_NEW(shell->reading->arena, struct binding, 1);
    *hidden = (struct binding){.next = shell->hidden, .name = name, .values = shell_variable(shell, name)};
    shell->hidden = hidden;
}

static struct outcome run_simple(struct shell *shell, const struct statement *statement)
{
    const struct binding *before = shell->bindings;
    struct words words = {0};
    for (size_t i = 0; i < statement->word_count; i++) {
        const char *word = statement->words[i];
        if (words.count && declares_local(words.items[0]))
            hide(shell, word);
        if (text_equal(statement->words[0], "[["))
            words_add(shell->reading, &words, shell_expand_whole(shell, word));
        else if ((words.count && !declares(words.items[0])) || !shell_assign(shell, word))
            shell_expand(shell, word, &words);
    }
    if (!words.count)
        return SUCCESS;
    /* An assignment in front of a command is for that command alone. */
    const struct binding *during = shell->bindings;
    struct outcome outcome = shell_run_command(shell, words);
    if (shell->bindings == during && !declares(words.items[0]) && !text_equal(words.items[0], ":"))
        shell->bindings = before;
    return outcome;
}

static struct outcome run_branch(struct shell *shell, const struct statement *list, bool is_guess)
{
    bool was_guessing = shell->is_guessing;
    shell->is_guessing |= is_guess;
    struct outcome outcome = shell_run_list(shell, list);
    shell->is_guessing = was_guessing;
    outcome.is_guess |= is_guess;
    return outcome;
}

/* Returns whether the loop goes on. */
static bool run_round(struct shell *shell, const struct statement *body, bool is_guess)
{
    (void)run_branch(shell, body, is_guess);
    bool breaks = shell->flow == FLOW_BREAK;
    if (breaks || shell->flow == FLOW_CONTINUE)
        shell->flow = FLOW_ON;
    return !breaks && goes_on(shell);
}

/* A loop that uses up neither input nor parameters waits for something, so one round says all. */
static struct outcome run_while(struct shell *shell, const struct statement *statement)
{
    for (bool moves = true; moves;) {
        const char *input = shell->input;
        size_t parameters = shell->parameters.count;
        struct outcome test = shell_run_list(shell, statement->condition);
        moves = test.succeeded == (statement->kind == STATEMENT_WHILE) &&
                run_round(shell, statement->body, test.is_guess) &&
                (shell->input != input || shell->parameters.count < parameters);
    }
    return SUCCESS;
}

static struct outcome run_for(struct shell *shell, const struct statement *statement)
{
    struct words values = {0};
    for (size_t i = 1; i < statement->word_count; i++)
        shell_expand(shell, statement->words[i], &values);
    for (size_t i = 0; i < values.count; i++) {
        shell_set(shell, statement->words[0], values.items[i]);
        if (!run_round(shell, statement->body, false))
            break;
    }
    return SUCCESS;
}

static struct outcome run_case(struct shell *shell, const struct statement *statement)
{
    const char *subject = shell_expand_whole(shell, statement->words[0]);
    bool is_guess = !reading_is_known(subject);
    for (const struct statement *arm = statement->body; arm; arm = arm->next)
        for (size_t i = 0; i < arm->word_count && goes_on(shell); i++)
            if ((is_guess && shell_guess(shell).succeeded) ||
                files_pattern_fits(shell->reading, shell_expand_whole(shell, arm->words[i]), subject, 0))
                return run_branch(shell, arm->body, is_guess);
    return SUCCESS;
}

static struct outcome run_unredirected(struct shell *shell, const struct statement *statement)
{
    struct outcome test;
    struct shell subshell = *shell;
    switch (statement->kind) {
    case STATEMENT_SIMPLE:
        return run_simple(shell, statement);
    case STATEMENT_GROUP:
    case STATEMENT_ARM:
        return shell_run_list(shell, statement->body);
    case STATEMENT_SUBSHELL:
        subshell.is_subshell = true;
        return shell_run_list(&subshell, statement->body);
    case STATEMENT_IF:
        test = shell_run_list(shell, statement->condition);
        return run_branch(shell, test.succeeded ? statement->body : statement->otherwise, test.is_guess);
    case STATEMENT_WHILE:
    case STATEMENT_UNTIL:
        return run_while(shell, statement);
    case STATEMENT_FOR:
        return run_for(shell, statement);
    case STATEMENT_CASE:
        return run_case(shell, statement);
    case STATEMENT_FUNCTION:
        shell_bind(shell, (struct binding){.name = statement->words[0], .function = statement->body});
    }
    return SUCCESS;
}

static const char *input_of(struct shell *shell, const struct redirection *redirection)
{
    if (redirection->kind == REDIRECT_LITERAL_DOCUMENT)
        return redirection->word;
    if (redirection->kind == REDIRECT_DOCUMENT)
        return shell_expand_document(shell, redirection->word);
    const char *word = shell_expand_whole(shell, redirection->word);
    return redirection->kind == REDIRECT_STRING ? arena_printf(shell->reading->arena, "%s\n", word)
                                                : programs_input(shell, (struct words){&word, 1});
}

static struct outcome run_statement(struct shell *shell, const struct statement *statement)
{
    struct buf *output = shell->output, *kept = NULL;
    const char *input = shell->input, *path = NULL;
    bool appends = false, has_input = false;
    for (const struct redirection *each = statement->redirections; each && goes_on(shell);
         each = each->next) {
        if (each->kind == REDIRECT_DISCARD) {
            shell->output = NULL;
        } else if (each->kind == REDIRECT_WRITE || each->kind == REDIRECT_APPEND) {
            path = files_path(shell->reading, shell->directory, shell_expand_whole(shell, each->word));
            appends = each->kind == REDIRECT_APPEND;
            shell->output = kept = text_starts_with(path, "/dev/") ? NULL : reading_buffer(shell->reading);
        } else {
            shell->input = input_of(shell, each);
            has_input = true;
        }
    }
    struct outcome outcome = run_unredirected(shell, statement);
    /* `$(<FILE)` */
    if (has_input && statement->kind == STATEMENT_SIMPLE && !statement->word_count)
        shell_print(shell, span_of(shell->input));
    if (kept)
        files_write(shell->reading, shell->container, path, buf_text(kept), appends);
    shell->output = output;
    shell->input = has_input ? input : shell->input;
    return outcome;
}

static struct outcome run_pipeline(struct shell *shell, const struct statement *stage)
{
    if (stage->joint != JOINT_PIPE)
        return run_statement(shell, stage);
    for (const char *input = shell->input;; stage = stage->next) {
        bool is_last = stage->joint != JOINT_PIPE || !stage->next || !goes_on(shell);
        struct shell subshell = *shell;
        subshell.is_subshell = true;
        subshell.input = input;
        subshell.output = is_last ? shell->output : reading_buffer(shell->reading);
        struct outcome outcome = run_statement(&subshell, stage);
        if (is_last)
            return outcome;
        input = buf_text(subshell.output);
    }
}

struct outcome shell_run_list(struct shell *shell, const struct statement *list)
{
    if (shell->depth == 2 * READING_MAX_DEPTH)
        return programs_give_up(shell);
    shell->depth++;
    struct outcome outcome = SUCCESS;
    bool was_guessing = shell->is_guessing;
    for (enum joint joint = JOINT_THEN; list && goes_on(shell); joint = list->joint, list = list->next) {
        if (joint == JOINT_THEN || outcome.succeeded == (joint == JOINT_AND)) {
            bool follows_guess = joint != JOINT_THEN && outcome.is_guess;
            shell->is_guessing = was_guessing || follows_guess;
            outcome = run_pipeline(shell, list);
            outcome.succeeded ^= list->negated;
            outcome.is_guess |= follows_guess;
        }
        while (list->joint == JOINT_PIPE && list->next && reading_spend(shell->reading, 1))
            list = list->next;
    }
    shell->is_guessing = was_guessing;
    shell->depth--;
    return outcome;
}

struct outcome shell_run_script(struct shell *shell, const char *script)
{
    bool whole;
    struct outcome outcome = shell_run_list(shell, syntax_parse(shell->reading, script, &whole));
    return whole || !goes_on(shell) ? outcome : programs_give_up(shell);
}
