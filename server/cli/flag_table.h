/* The one table of commands and the one of flags, in flags.c. Parsing, --help, shell completion and the
 * manual page all come from them. */
#pragma once

#include "server/cli/flags.h"

#define PROGRAM_SUMMARY "Makes Valkey on Kubernetes survive the loss of any node or zone"

struct command_row {
    enum command command;
    const char *name, *operands; /* as in its usage, after a space: FILE is a path, and a|b a choice */
    size_t max_operands;
    const char *summary, *details;
};

enum flag_kind {
    SWITCH,
    TEXT,
    CHOICE, /* one of the words in `value` */
    PORT,
    DURATION
};

struct flag {
    int commands;
    char letter;
    const char *name;
    enum flag_kind kind;
    size_t offset;
    const char *value, *preset, *help;
};

extern const struct flag_table {
    const struct command_row *commands;
    size_t command_count;
    const struct flag *flags;
    size_t flag_count;
} flag_table;

/* For COMMAND_NONE, whether every command takes it. */
bool flag_applies(const struct flag *flag, enum command command);
