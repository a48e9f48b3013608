#include "server/cli/manual.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/cli/flag_table.h"

enum {
    MAX_MANUAL = 256 * 1024
};

/* So that roff shows it as it is: a plain - or ~ would be typeset as another character, and could not be
 * searched for or pasted. */
static void put_text(struct buf *out, const char *text)
{
    for (; *text; text++) {
        bool starts_line = out->length && out->data[out->length - 1] == '\n';
        if (starts_line && *text == '.')
            buf_puts(out, "\\&");
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '~'  ? "\\(ti"
                             : *text == '\'' ? "\\(aq"
                                             : NULL;
        if (escape)
            buf_puts(out, escape);
        else
            buf_add(out, text, 1);
    }
}

static void put_flag(struct buf *out, const struct flag *flag)
{
    buf_puts(out, ".TP\n");
    if (flag->letter)
        buf_printf(out, "\\fB\\-%c\\fR, ", flag->letter);
    buf_puts(out, "\\fB\\-\\-");
    put_text(out, flag->name);
    if (flag->value) {
        buf_puts(out, " \\fI");
        put_text(out, flag->value);
    }
    buf_puts(out, "\\fR\n");
    put_text(out, flag->help);
    if (flag->preset) {
        buf_puts(out, " (default: ");
        put_text(out, flag->preset);
        buf_puts(out, ")");
    }
    buf_puts(out, "\n");
}

/* Those that every command takes are listed once, for COMMAND_NONE. */
static void put_flags(struct buf *out, enum command command)
{
    for (const struct flag *flag = flag_table.flags; flag < flag_table.flags + flag_table.flag_count; flag++)
        if (flag_applies(flag, command) && !(command && flag_applies(flag, COMMAND_NONE)))
            put_flag(out, flag);
}

static void put_command(struct buf *out, const struct command_row *row)
{
    buf_puts(out, ".SS \"");
    put_text(out, row->name);
    buf_puts(out, " [FLAG]...");
    put_text(out, row->operands);
    buf_puts(out, "\"\n");
    put_text(out, row->summary);
    buf_puts(out, ".\n");
    put_text(out, row->details);
    put_flags(out, row->command);
}

void manual_write(struct buf *out)
{
    buf_puts(out, ".TH SHARDWARDEN 1 \"\" \"shardwarden " SHARDWARDEN_VERSION "\"\n"
                  ".nh\n.ad l\n"
                  ".SH NAME\nshardwarden \\- " PROGRAM_SUMMARY "\n"
                  ".SH SYNOPSIS\n\\fBshardwarden\\fR \\fICOMMAND\\fR [\\fIFLAG\\fR]...\n.br\n"
                  "\\fBkubectl shardwarden\\fR \\fICOMMAND\\fR [\\fIFLAG\\fR]...\n"
                  ".SH DESCRIPTION\n");
    put_text(
        out,
        "shardwarden is an admission webhook and a reconciler for Valkey that plain Helm charts deploy.\n"
        "The command serve runs those in Kubernetes. The others are for people, and use their rights.\n"
        "Flags may stand before or after the command, as for kubectl. A wrong flag exits with 2.\n"
        "A duration is written like 500ms, 1m30s or 24h. Every command takes:\n");
    put_flags(out, COMMAND_NONE);
    buf_puts(out, ".SH COMMANDS\n");
    for (size_t i = 0; i < flag_table.command_count; i++)
        put_command(out, &flag_table.commands[i]);
    buf_puts(out, ".SH ENVIRONMENT\n"
                  ".TP\n.B KUBECONFIG\nThe kubeconfig files, separated by colons.\n"
                  ".TP\n.B NO_COLOR\nUnless it is empty, a terminal gets no colour.\n"
                  ".SH EXAMPLES\n.nf\n");
    put_text(out, "helm template cache ./chart | shardwarden check -\n"
                  "shardwarden status cache -n shop --wait\n"
                  "shardwarden promote cache-3 -n shop --dry-run\n");
    buf_puts(out, ".fi\n.SH \"SEE ALSO\"\n.BR kubectl (1)\n");
}

int manual_run(void)
{
    struct buf page = BUF_INIT(MAX_MANUAL);
    manual_write(&page);
    (void)fputs(buf_text(&page), stdout);
    buf_free(&page);
    return EXIT_SUCCESS;
}
