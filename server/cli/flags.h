/* The command line: parsing and --help, from the tables that flag_table.h describes. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum {
    EXIT_USAGE = 2
};

enum command {
    COMMAND_NONE = 0,
    COMMAND_SERVE = 1,
    COMMAND_CHECK = 2,
    COMMAND_STATUS = 4,
    COMMAND_WAIT_FOR_ZONE = 8,
    COMMAND_REPLACE = 16,
    COMMAND_PROMOTE = 32,
    COMMAND_HISTORY = 64,
    COMMAND_COMPLETION = 128,
    COMMAND_MANUAL = 256
};

/* A flag that is not given has its default from the table, or else is NULL, 0 or false. */
struct options {
    enum command command;
    const char **operands;
    size_t operand_count;
    bool help, version;

    const char *kubeconfig, *context, *namespace;
    const char *output; /* "text" or "json" */
    int64_t timeout_ms;

    /* check */
    bool strict;

    /* status */
    bool all_namespaces, watch, wait, protected;

    /* replace and promote */
    bool dry_run, yes;
    int64_t keep_ms;

    /* serve */
    const char *bind, *name, *webhook_config, *controller_id, *watch_namespaces, *image;
    const char *tls_cert_file, *tls_key_file, *client_ca, *log_format, *log_level;
    int port, health_port;
    int64_t cert_lifetime_ms, ca_lifetime_ms, shutdown_delay_ms;
    bool standalone, no_heartbeat;
};

/* Reads argv as kubectl would: flags before or after the command and its operands, as --flag=value, --flag
 * value, -n value or -nvalue, until "--". On failure `options->command` is still set, if there was one. */
bool flags_parse(struct arena *arena, int argc, char *const *argv, struct options *options,
                 struct error *error);

/* "" for COMMAND_NONE. */
const char *flags_command_name(enum command command);

/* `program` is what the user typed to get here: "shardwarden" or "kubectl shardwarden". */
void flags_help(struct buf *out, const char *program, enum command command);
