#include "server/cli/flags.h"

#include <string.h>

#include "base/memory.h"
#include "policy/model/promotion_request.h"
#include "server/cli/flag_table.h"

static const struct command_row commands[] = {
    {COMMAND_SERVE, "serve", "", 0, "Run the admission webhooks and the reconciler", ""},
    {COMMAND_CHECK, "check", " [FILE|-]...", SIZE_MAX, "Give the verdicts of admission on manifests, offline",
     "Reads standard input for -, or if no file is named.\n"
     "Exits with 0 if all is accepted, 1 if anything is refused, 2 if unreadable.\n"},
    {COMMAND_STATUS, "status", " [CLUSTER]", 1,
     "List the clusters, or draw one and say what it would survive",
     "Exits with 0, with 1 if there is no such cluster or --wait runs out of time,\n"
     "and with 2 if the records cannot be read.\n"},
    {COMMAND_HISTORY, "history", " [CLUSTER]", 1,
     "List the last changes of primary, phase and shape, with their causes",
     "Exits with 0, with 1 if there is no such cluster, and with 2 if the records\n"
     "cannot be read.\n"},
    {COMMAND_PROMOTE, "promote", " POD", 1, "Make a replica primary, without losing a write",
     "Nothing undoes that for the time of --for, unless the pod fails or leaves.\n"
     "Exits with 0 once it is primary, with 1 if it would not be safe or time runs\n"
     "out, and with 2 if a call fails.\n"},
    {COMMAND_REPLACE, "replace", " POD", 1, "Delete a member's claims and pod, so that it is rebuilt",
     "Only if another member has a good copy of its keys. A primary hands over first.\n"
     "Exits with 0 once it is in sync again, with 1 if it would not be safe or time\n"
     "runs out, and with 2 if a call fails.\n"},
    {COMMAND_WAIT_FOR_ZONE, "wait-for-zone", " FILE", 1, "Wait for a pod's zone, as its init container",
     "FILE holds the pod's annotations, from the downward API.\n"},
    {COMMAND_COMPLETION, "completion", " bash|zsh|fish", 1, "Print the completion script for a shell",
     "To try it in bash: source <(shardwarden completion bash)\n"},
    {COMMAND_MANUAL, "manual", "", 0, "Print the manual page", "To read it: shardwarden manual | man -l -\n"},
};

enum {
    SERVE = COMMAND_SERVE,
    CHECK = COMMAND_CHECK,
    STATUS = COMMAND_STATUS,
    REPLACE = COMMAND_REPLACE,
    PROMOTE = COMMAND_PROMOTE,
    HISTORY = COMMAND_HISTORY,
    ONLINE = STATUS | HISTORY | PROMOTE | REPLACE,
    EVERY = SERVE | CHECK | ONLINE | COMMAND_WAIT_FOR_ZONE | COMMAND_COMPLETION | COMMAND_MANUAL
};

#define AT(field) offsetof(struct options, field)

static const struct flag flags[] = {
    {SERVE, 0, "bind", TEXT, AT(bind), "ADDRESS", NULL, "IP address to listen on (default: all)"},
    {SERVE, 0, "port", PORT, AT(port), "PORT", "8443", "TLS port of the webhooks"},
    {SERVE, 0, "health-port", PORT, AT(health_port), "PORT", "8080",
     "Plain port of /healthz, /readyz and /metrics"},
    {SERVE | ONLINE, 0, "kubeconfig", TEXT, AT(kubeconfig), "FILE", NULL,
     "Kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)"},
    {SERVE | ONLINE, 0, "context", TEXT, AT(context), "NAME", NULL,
     "Context of the kubeconfig (default: the current one)"},
    {SERVE, 'n', "namespace", TEXT, AT(namespace), "NAME", NULL,
     "Namespace of this installation (default: the service account's or the context's)"},
    {ONLINE, 'n', "namespace", TEXT, AT(namespace), "NAME", NULL,
     "Namespace to look in (default: the context's)"},
    {CHECK, 'n', "namespace", TEXT, AT(namespace), "NAME", "default", "Namespace of objects that name none"},
    {STATUS | HISTORY, 'A', "all-namespaces", SWITCH, AT(all_namespaces), NULL, NULL,
     "Look in every namespace"},
    {CHECK | ONLINE, 'o', "output", CHOICE, AT(output), "text|json", "text", "Output format"},
    {CHECK, 0, "strict", SWITCH, AT(strict), NULL, NULL,
     "Exit with 1 also on a warning, a skipped workload or an empty input"},
    {STATUS, 'w', "watch", SWITCH, AT(watch), NULL, NULL, "Keep showing changes"},
    {STATUS, 0, "wait", SWITCH, AT(wait), NULL, NULL, "Exit with 0 once the cluster is healthy"},
    {STATUS, 0, "protected", SWITCH, AT(protected), NULL, NULL,
     "With --wait: also until it would survive the loss of any node or zone"},
    {STATUS, 0, "timeout", DURATION, AT(timeout_ms), "DURATION", "5m",
     "How long --wait waits; 0s is for ever"},
    {PROMOTE, 0, "for", DURATION, AT(keep_ms), "DURATION", "1h",
     "How long the pod then stays primary; 0s ends an earlier choice"},
    {PROMOTE, 0, "timeout", DURATION, AT(timeout_ms), "DURATION", "2m",
     "How long to wait for the handover; 0s is for ever"},
    {REPLACE | PROMOTE, 0, "dry-run", SWITCH, AT(dry_run), NULL, NULL,
     "Say what would be done, and change nothing"},
    {REPLACE, 'y', "yes", SWITCH, AT(yes), NULL, NULL, "Do not ask"},
    {REPLACE, 0, "timeout", DURATION, AT(timeout_ms), "DURATION", "10m",
     "How long to wait until the member is in sync; 0s is for ever"},
    {SERVE, 0, "name", TEXT, AT(name), "NAME", "shardwarden",
     "Name of the Service, the Lease, the service account and the Secret NAME-ca"},
    {SERVE, 0, "webhook-config", TEXT, AT(webhook_config), "NAME", NULL,
     "Name of both webhook configurations (default: --name)"},
    {SERVE, 0, "controller-id", TEXT, AT(controller_id), "ID", "default",
     "Own the clusters whose shardwarden.io/controller is ID"},
    {SERVE, 0, "watch-namespaces", TEXT, AT(watch_namespaces), "A,B", NULL,
     "Keep to these namespaces (default: all)"},
    {SERVE, 0, "no-heartbeat", SWITCH, AT(no_heartbeat), NULL, NULL,
     "Write no heartbeat on the records, as all their readers may read the Lease"},
    {SERVE, 0, "image", TEXT, AT(image), "IMAGE", NULL,
     "Its own image, for the init container of wait-for-zone"},
    {SERVE, 0, "tls-cert-file", TEXT, AT(tls_cert_file), "FILE", NULL,
     "Serve this PEM chain, and leave the Secret and caBundle alone"},
    {SERVE, 0, "tls-key-file", TEXT, AT(tls_key_file), "FILE", NULL, "The PEM key of --tls-cert-file"},
    {SERVE, 0, "cert-lifetime", DURATION, AT(cert_lifetime_ms), "DURATION", "2160h",
     "Lifetime of the serving certificates that it issues"},
    {SERVE, 0, "ca-lifetime", DURATION, AT(ca_lifetime_ms), "DURATION", "43800h",
     "Lifetime of the CAs that it makes"},
    {SERVE, 0, "client-ca", TEXT, AT(client_ca), "FILE", NULL,
     "Demand a client certificate signed by a CA in FILE"},
    {SERVE, 0, "shutdown-delay", DURATION, AT(shutdown_delay_ms), "DURATION", "5s",
     "How long to take new connections after SIGTERM"},
    {SERVE, 0, "log-format", CHOICE, AT(log_format), "text|json", "text",
     "Format of the log on standard error"},
    {SERVE, 0, "log-level", CHOICE, AT(log_level), "debug|info|warn|error", "info", "Least level to log"},
    {SERVE, 0, "standalone", SWITCH, AT(standalone), NULL, NULL,
     "Use no API server: admission only, with --tls-cert-file"},
    {EVERY, 'h', "help", SWITCH, AT(help), NULL, NULL, "Show this help"},
    {EVERY, 0, "version", SWITCH, AT(version), NULL, NULL, "Show the version"},
};

const struct flag_table flag_table = {commands, COUNT_OF(commands), flags, COUNT_OF(flags)};

static const struct command_row *find_command(enum command command)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].command == command)
            return &commands[i];
    return NULL;
}

const char *flags_command_name(enum command command)
{
    const struct command_row *row = find_command(command);
    return row ? row->name : "";
}

bool flag_applies(const struct flag *flag, enum command command)
{
    return command ? flag->commands & (int)command : flag->commands == EVERY;
}

static bool is_choice(const char *choices, const char *value)
{
    for (struct span rest = span_of(choices); rest.length;)
        if (span_is(span_cut(&rest, '|'), value))
            return true;
    return false;
}

static bool set_flag(struct options *options, const struct flag *flag, const char *value, struct error *error)
{
    void *field = (char *)options + flag->offset;
    const char *expected = NULL;
    int64_t number = 0;
    switch (flag->kind) {
    case SWITCH:
        *(bool *)field = text_equal(value, "true");
        expected = is_choice("true|false", value) ? NULL : "true or false";
        break;
    case TEXT: /* as for kubectl, an empty value asks for the default */
        *(const char **)field = *value ? value : flag->preset;
        break;
    case CHOICE:
        *(const char **)field = value;
        expected = is_choice(flag->value, value) ? NULL : flag->value;
        break;
    case PORT:
        expected = span_to_int(span_of(value), 0, 65535, &number) ? NULL : "a port from 0 to 65535";
        *(int *)field = (int)number;
        break;
    case DURATION:
        if (!text_equal(value, "0") && !span_to_duration(span_of(value), &number))
            expected = "a duration such as 30s, 5m or 24h";
        *(int64_t *)field = number;
        break;
    }
    return !expected || error_set(error, "--%s takes %s, not \"%s\"", flag->name, expected, value);
}

/* The words are read twice: a flag may stand before the command that says what it means. */
struct reader {
    char *const *next, *const *end;
    struct options *options;
    bool seeking_command;
    struct error *error;
};

static bool take_flag(struct reader *reader, const struct flag *flag, const char *value)
{
    if (!value && flag->kind == SWITCH)
        value = "true";
    if (!value && reader->next == reader->end)
        return error_set(reader->error, "--%s needs a value: %s", flag->name, flag->value);
    value = value ? value : *reader->next++;
    return reader->seeking_command || set_flag(reader->options, flag, value, reader->error);
}

static const struct flag *find_flag(struct reader *reader, struct span name, bool is_letter)
{
    const char *dashes = is_letter ? "-" : "--";
    error_set(reader->error, "unknown flag %s%.*s", dashes, SPAN_ARGS(name));
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (is_letter ? flag->letter != *name.at : !span_is(name, flag->name))
            continue;
        if (reader->seeking_command || flag_applies(flag, reader->options->command))
            return flag;
        error_set(reader->error,
                  reader->options->command ? "%s%.*s is a flag of another command" : "%s%.*s needs a command",
                  dashes, SPAN_ARGS(name));
    }
    return NULL;
}

static bool read_flags(struct reader *reader, const char *word)
{
    if (word[1] == '-') {
        const char *equals = strchr(word, '=');
        struct span rest = span_of(word + 2);
        const struct flag *flag = find_flag(reader, span_cut(&rest, '='), false);
        return flag && take_flag(reader, flag, equals ? equals + 1 : NULL);
    }
    for (const char *letter = word + 1; *letter; letter++) {
        const struct flag *flag = find_flag(reader, (struct span){letter, 1}, true);
        if (!flag)
            return false;
        if (letter[1] == '=' || (letter[1] && flag->kind != SWITCH))
            return take_flag(reader, flag, letter + 1 + (letter[1] == '='));
        if (!take_flag(reader, flag, NULL))
            return false;
    }
    return true;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static bool seek_command(struct reader reader)
{
    reader.seeking_command = true;
    while (reader.next < reader.end) {
        const char *word = *reader.next++;
        if (text_equal(word, "help")) {
            reader.options->help = true;
        } else if (text_equal(word, "version")) {
            reader.options->version = true;
        } else if (!is_flag(word)) {
            for (size_t i = 0; i < COUNT_OF(commands); i++)
                if (text_equal(word, commands[i].name))
                    reader.options->command = commands[i].command;
            return reader.options->command || error_set(reader.error, "unknown command \"%s\"", word);
        } else if (!read_flags(&reader, word)) {
            return false;
        }
    }
    return true;
}

static bool is_complete(const struct options *options, struct error *error)
{
    if (!options->command)
        return error_set(error, "name a command: serve, check, status, history, promote or replace");
    if (options->command & (REPLACE | PROMOTE) && options->operand_count == 0)
        return error_set(error, "name the pod to %s", flags_command_name(options->command));
    if (options->keep_ms > LONGEST_KEEP_MS)
        return error_set(error, "--for takes at most 8760h, a year");
    return !options->protected || options->wait || error_set(error, "--protected needs --wait");
}

bool flags_parse(struct arena *arena, int argc, char *const *argv, struct options *options,
                 struct error *error)
{
    *options = (struct options){0};
    struct reader reader = {
        .next = argv + (argc > 0), .end = argv + argc, .options = options, .error = error};
    if (!seek_command(reader))
        return false;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].preset && flag_applies(&flags[i], options->command) &&
            !set_flag(options, &flags[i], flags[i].preset, error))
            return false;

    const struct command_row *command = find_command(options->command);
    bool past_command = false, past_flags = false;
    while (reader.next < reader.end) {
        const char *word = *reader.next++;
        if (!past_flags && text_equal(word, "--")) {
            past_flags = true;
        } else if (!past_flags && is_flag(word)) {
            if (!read_flags(&reader, word))
                return false;
        } else if (!past_command) {
            past_command = command && text_equal(word, command->name);
        } else if (options->operand_count == command->max_operands) {
            return error_set(error, "unexpected argument \"%s\"", word);
        } else {
            *ARENA_PUSH(arena, options->operands, options->operand_count) = word;
        }
    }
    return options->help || options->version || is_complete(options, error);
}

void flags_help(struct buf *out, const char *program, enum command command)
{
    const struct command_row *row = find_command(command);
    if (row) {
        buf_printf(out, "Usage: %s %s [FLAG]...%s\n\n%s.\n%s", program, row->name, row->operands,
                   row->summary, row->details);
    } else {
        buf_printf(out, "Usage: %s COMMAND [FLAG]...\n\n", program);
        buf_puts(out, PROGRAM_SUMMARY ".\n\nCommands:\n");
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            buf_printf(out, "  %-15s%s\n", commands[i].name, commands[i].summary);
    }
    buf_puts(out, "\nFlags:\n");
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (!flag_applies(flag, command))
            continue;
        buf_puts(out, "  ");
        if (flag->letter)
            buf_printf(out, "-%c, ", flag->letter);
        buf_printf(out, "--%s%s%s\n      %s", flag->name, flag->value ? " " : "",
                   flag->value ? flag->value : "", flag->help);
        if (flag->preset)
            buf_printf(out, " (default: %s)", flag->preset);
        buf_puts(out, "\n");
    }
    if (!row)
        buf_printf(out, "\nRun \"%s COMMAND --help\" for the flags of a command.\n", program);
}
