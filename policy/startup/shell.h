/* Follows a container's command as a shell would run it, on paper: nothing is executed. Private to
 * policy/startup. */
#pragma once

#include "policy/startup/directives.h"
#include "policy/startup/syntax.h"

/* One way through the start of a pod. */
struct walk {
    bool guess; /* the answer to every test that cannot be decided */
    bool has_guessed;
    bool is_unsure; /* it met what may have changed anything, such as a program that is not known */

    const struct container *server; /* the container whose server counts */
    bool has_started;
    struct directives directives;
};

struct words {
    const char **items;
    size_t count;
};

enum flow {
    FLOW_ON,
    FLOW_CONTINUE,
    FLOW_BREAK,
    FLOW_RETURN,
    FLOW_EXIT
};

/* A copy is a subshell. */
struct shell {
    struct reading *reading;
    struct walk *walk;
    const struct container *container;
    const char *directory, *name;
    struct words parameters;
    const struct binding *bindings; /* newest first */
    const struct binding *hidden;   /* by `local`, until its function returns */
    const char *unset_value; /* the stand-in for any variable, once a file that sets some was not read */
    const char *input;       /* what is left of standard input, or NULL */
    struct buf *output;      /* NULL if nobody reads it */
    enum flow flow;
    int depth;
    bool is_guessing; /* it is in a branch that a guess chose */
    bool is_subshell;
};

/* A variable, whose value is an array, or a function. */
struct binding {
    const struct binding *next;
    const char *name;
    struct words values;
    const struct statement *function;
};

struct outcome {
    bool succeeded, is_guess;
};

#define SUCCESS ((struct outcome){true, false})
#define FAILURE ((struct outcome){false, false})

/* shell.c */
struct shell shell_open(struct reading *reading, struct walk *walk, const struct container *container);
struct outcome shell_run_script(struct shell *shell, const char *script);
struct outcome shell_run_list(struct shell *shell, const struct statement *list);
struct outcome shell_guess(struct shell *shell);
void shell_print(struct shell *shell, struct span text);
void words_add(struct reading *reading, struct words *words, const char *word);
struct words words_from(struct words words, size_t first);

/* expansion.c */
struct words shell_variable(struct shell *shell, const char *name);
void shell_bind(struct shell *shell, struct binding binding);
void shell_set(struct shell *shell, const char *name, const char *value);

/* Carries out NAME=VALUE, NAME+=VALUE and their forms for arrays. False for any other word. */
bool shell_assign(struct shell *shell, const char *word);

/* Appends the fields that a word splits into. */
void shell_expand(struct shell *shell, const char *word, struct words *fields);
const char *shell_expand_whole(struct shell *shell, const char *word);
const char *shell_expand_document(struct shell *shell, const char *text);

/* commands.c: a function, a builtin, a script or a program. */
struct outcome shell_run_command(struct shell *shell, struct words words);

/* The programs that make and move text, in programs.c, sed.c and conditions.c. `words` has no name in it. */
typedef struct outcome program(struct shell *shell, struct words words);
program *programs_find(const char *name);
program program_sed, program_test, program_double_bracket;

/* What a program reads: the files, or else standard input. */
const char *programs_input(struct shell *shell, struct words files);

/* For a use of a program that is not understood. */
struct outcome programs_give_up(struct shell *shell);
