/* The syntax of a shell script: POSIX, with bash's arrays, `[[` and `function`. Words keep their quotes. */
#pragma once

#include "policy/startup/reading.h"

enum statement_kind {
    STATEMENT_SIMPLE,   /* words */
    STATEMENT_GROUP,    /* { body } */
    STATEMENT_SUBSHELL, /* ( body ) */
    STATEMENT_IF,       /* if condition; then body; else otherwise */
    STATEMENT_WHILE,    /* while condition; do body */
    STATEMENT_UNTIL,    /* until condition; do body */
    STATEMENT_FOR,      /* for words[0] in words[1]...; do body */
    STATEMENT_CASE,     /* case words[0] in body, which is a list of arms */
    STATEMENT_ARM,      /* words) body */
    STATEMENT_FUNCTION, /* words[0]() body */
};

/* What stands between a statement and the next. */
enum joint {
    JOINT_THEN,
    JOINT_AND,
    JOINT_OR,
    JOINT_PIPE
};

enum redirection_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_APPEND,
    REDIRECT_DISCARD, /* the output goes to another descriptor */
    REDIRECT_STRING,
    REDIRECT_DOCUMENT,
    REDIRECT_LITERAL_DOCUMENT,
};

/* Only those of standard input and output are kept. */
struct redirection {
    struct redirection *next;
    enum redirection_kind kind;
    const char *word; /* or the document */
};

struct statement {
    struct statement *next;
    enum statement_kind kind;
    enum joint joint;
    bool negated; /* on the first of a pipeline */
    const char **words;
    size_t word_count;
    struct redirection *redirections;
    struct statement *condition, *body, *otherwise;
};

/* All statements up to the end, or up to what it cannot make sense of; then `whole` is false. */
struct statement *syntax_parse(struct reading *reading, const char *script, bool *whole);

/* Past the quoted string, the substitution or the one character that starts at `at`, which is not the end. */
const char *syntax_skip(const char *at);

/* The word that follows in `*text`, which is moved past it; empty at the end. Operators are passed over. */
struct span syntax_next_word(const char **text);

/* The length of the variable's name at the start of `text`. */
size_t syntax_name_length(const char *text);
