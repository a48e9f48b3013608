#include "server/cli/completion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "server/cli/flag_table.h"

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_shardwarden() {\n"
             "    local line words\n"
             "    # COMP_WORDS would split --flag=value.\n"
             "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
             "    [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')\n"
             "    COMPREPLY=()\n"
             "    while IFS= read -r line; do\n"
             "        case $line in\n"
             "        :0) compopt -o default ;;\n"
             "        :*) ;;\n"
             "        *) COMPREPLY+=(\"${line%%$'\\t'*}\") ;;\n"
             "        esac\n"
             "    done < <(\"$1\" " COMPLETION_REQUEST " \"${words[@]:1}\" 2>/dev/null)\n"
             "}\n"
             "complete -F _shardwarden shardwarden\n"},
    {"zsh",
     "#compdef shardwarden\n"
     "_shardwarden() {\n"
     "    local -a lines\n"
     "    lines=(\"${(@f)$($words[1] " COMPLETION_REQUEST " \"${(@)words[2,CURRENT]}\" 2>/dev/null)}\")\n"
     "    compset -P '-*='\n"
     "    if [[ $lines[-1] == :0 ]]; then\n"
     "        _files\n"
     "    else\n"
     "        lines=(\"${(@)lines[1,-2]/$'\\t'/:}\")\n"
     "        _describe shardwarden lines\n"
     "    fi\n"
     "}\n"
     "# It is either loaded from fpath for a first completion, or sourced.\n"
     "if [[ $funcstack[1] == _shardwarden ]]; then _shardwarden; else compdef _shardwarden shardwarden; "
     "fi\n"},
    {"fish", "function __shardwarden_complete\n"
             "    set -l words (commandline -opc)\n"
             "    set -l current (commandline -ct)\n"
             "    set -l lines ($words[1] " COMPLETION_REQUEST " $words[2..] \"$current\" 2>/dev/null)\n"
             "    set -l flag (string match -r -- '^-[^=]*=' \"$current\")\n"
             "    if test \"$lines[-1]\" = :0\n"
             "        set lines (__fish_complete_path (string replace -r -- '^-[^=]*=' '' \"$current\"))\n"
             "    else\n"
             "        set -e lines[-1]\n"
             "    end\n"
             "    string join -- \\n \"$flag\"$lines\n"
             "end\n"
             "complete -c shardwarden -f -a '(__shardwarden_complete)'\n"},
};

/* What the words before the one being typed have settled. */
struct position {
    const struct command_row *command;
    const struct flag *awaits_value;
    size_t operand_count;
    bool past_flags;
};

/* `word` is --name or -l. Before the command, a flag of any command will do. */
static const struct flag *find_flag(const struct position *at, struct span word)
{
    bool is_long = span_skip(&word, "--");
    if (!is_long && !(span_skip(&word, "-") && word.length == 1))
        return NULL;
    for (const struct flag *flag = flag_table.flags; flag < flag_table.flags + flag_table.flag_count; flag++)
        if ((is_long ? span_is(word, flag->name) : flag->letter == *word.at) &&
            (!at->command || flag_applies(flag, at->command->command)))
            return flag;
    return NULL;
}

static void pass_word(struct position *at, const char *word)
{
    if (at->awaits_value) {
        at->awaits_value = NULL;
    } else if (!at->past_flags && word[0] == '-' && word[1]) {
        const struct flag *flag = find_flag(at, span_of(word));
        at->awaits_value = flag && flag->kind != SWITCH ? flag : NULL;
        at->past_flags = text_equal(word, "--");
    } else if (at->command) {
        at->operand_count++;
    } else {
        for (size_t i = 0; i < flag_table.command_count; i++)
            if (text_equal(word, flag_table.commands[i].name))
                at->command = &flag_table.commands[i];
    }
}

/* `form` is a value or an operand as the usage shows it. Returns whether it is a file. */
static bool offer_values(struct buf *out, const char *form, const char *typed)
{
    if (strstr(form, "FILE"))
        return true;
    for (struct span rest = span_trim(span_of(strchr(form, '|') ? form : "")); rest.length;) {
        struct span choice = span_cut(&rest, '|'), start = choice;
        if (span_skip(&start, typed))
            buf_printf(out, "%.*s\n", SPAN_ARGS(choice));
    }
    return false;
}

static void offer_flags(struct buf *out, enum command command, const char *typed)
{
    struct span name = span_of(typed);
    if (!span_skip(&name, "--") && !(span_skip(&name, "-") && !name.length))
        return;
    for (const struct flag *flag = flag_table.flags; flag < flag_table.flags + flag_table.flag_count; flag++)
        if (flag_applies(flag, command) && text_starts_with(flag->name, name.at))
            buf_printf(out, "--%s\t%s\n", flag->name, flag->help);
}

/* Returns whether files fit. */
static bool offer(struct buf *out, const struct position *at, const char *typed)
{
    bool is_flag = !at->past_flags && typed[0] == '-';
    if (at->awaits_value)
        return offer_values(out, at->awaits_value->value, typed);
    if (is_flag && strchr(typed, '=')) {
        struct span rest = span_of(typed);
        const struct flag *flag = find_flag(at, span_cut(&rest, '='));
        return flag &&
               offer_values(out, flag->kind == SWITCH ? "true|false" : flag->value, strchr(typed, '=') + 1);
    }
    if (is_flag) {
        offer_flags(out, at->command ? at->command->command : COMMAND_NONE, typed);
        return false;
    }
    if (at->command)
        return at->operand_count < at->command->max_operands &&
               offer_values(out, at->command->operands, typed);
    for (size_t i = 0; i < flag_table.command_count; i++)
        if (text_starts_with(flag_table.commands[i].name, typed))
            buf_printf(out, "%s\t%s\n", flag_table.commands[i].name, flag_table.commands[i].summary);
    return false;
}

void completion_answer(struct buf *out, char *const *words, size_t count)
{
    struct position at = {0};
    for (size_t i = 0; i + 1 < count; i++)
        pass_word(&at, words[i]);
    bool files = offer(out, &at, count ? words[count - 1] : "");
    buf_puts(out, files ? ":0\n" : ":4\n");
}

int completion_run(const struct options *options)
{
    for (size_t i = 0; options->operand_count && i < COUNT_OF(scripts); i++) {
        if (text_equal(options->operands[0], scripts[i].shell)) {
            (void)fputs(scripts[i].script, stdout);
            return EXIT_SUCCESS;
        }
    }
    (void)fputs("shardwarden: name the shell: bash, zsh or fish\n", stderr);
    return EXIT_USAGE;
}
