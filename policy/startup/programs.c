/* The small programs that charts write a configuration with. */
#include <string.h>

#include "base/base64.h"
#include "base/memory.h"
#include "policy/startup/files.h"
#include "policy/startup/shell.h"

struct outcome programs_give_up(struct shell *shell)
{
    shell->walk->is_unsure = true;
    shell_print(shell, span_of(UNKNOWN_TEXT "\n"));
    return shell_guess(shell);
}

static const char *path_of(struct shell *shell, const char *name)
{
    return files_path(shell->reading, shell->directory, name);
}

const char *programs_input(struct shell *shell, struct words files)
{
    const char *input = shell->input ? shell->input : UNKNOWN_TEXT;
    struct buf *text = reading_buffer(shell->reading);
    if (!files.count)
        reading_add(shell->reading, text, span_of(input));
    for (size_t i = 0; i < files.count && reading_spend(shell->reading, 1); i++) {
        struct file file = text_equal(files.items[i], "-")
                               ? (struct file){input, NULL, true}
                               : files_read(shell->reading, shell->container, path_of(shell, files.items[i]));
        reading_add(shell->reading, text, span_of(file.text));
        buf_puts(text, file.is_known ? "" : "\n");
    }
    return buf_text(text);
}

/* Moves past the options in front, and returns whether one of them has the letter. */
static bool take_options(struct words *words, char letter)
{
    bool found = false;
    for (; words->count && words->items[0][0] == '-' && words->items[0][1]; *words = words_from(*words, 1))
        found |= strchr(words->items[0], letter) != NULL;
    return found;
}

/* Prints one character or escape, and returns what follows it. */
static const char *print_unescaped(struct shell *shell, const char *at)
{
    static const char letters[] = "nrt\\", meanings[] = "\n\r\t\\";
    const char *letter = at[0] == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
    shell_print(shell, (struct span){letter ? &meanings[letter - letters] : at, 1});
    return at + 1 + (letter != NULL);
}

static void print_text(struct shell *shell, const char *text, bool has_escapes)
{
    while (has_escapes && *text && reading_spend(shell->reading, 1))
        text = print_unescaped(shell, text);
    shell_print(shell, span_of(text));
}

static struct outcome program_echo(struct shell *shell, struct words words)
{
    bool ends_line = true, has_escapes = false;
    for (; words.count; words = words_from(words, 1)) {
        const char *word = words.items[0];
        if (word[0] != '-' || !word[1] || word[1 + strspn(word + 1, "ne")])
            break;
        ends_line &= !strchr(word, 'n');
        has_escapes |= strchr(word, 'e') != NULL;
    }
    for (size_t i = 0; i < words.count; i++) {
        shell_print(shell, span_of(i ? " " : ""));
        /* The echo of dash takes escapes unasked, and those of bash and BusyBox do not. */
        print_text(shell, words.items[i],
                   has_escapes || (strchr(words.items[i], '\\') && shell_guess(shell).succeeded));
    }
    shell_print(shell, span_of(ends_line ? "\n" : ""));
    return SUCCESS;
}

static struct outcome program_printf(struct shell *shell, struct words words)
{
    words = words_from(words, words.count && text_equal(words.items[0], "--"));
    if (!words.count || text_equal(words.items[0], "-v"))
        return programs_give_up(shell);
    size_t next = 1;
    do {
        for (const char *at = words.items[0]; *at && reading_spend(shell->reading, 1);) {
            if (at[0] != '%' || !at[1]) {
                at = print_unescaped(shell, at);
                continue;
            }
            const char *value = at[1] == '%' ? "%" : next < words.count ? words.items[next++] : "";
            print_text(shell, strchr("%sdib", at[1]) ? value : UNKNOWN_TEXT, at[1] == 'b');
            at += 2;
        }
    } while (next > 1 && next < words.count && reading_spend(shell->reading, 1));
    return SUCCESS;
}

static struct outcome program_cat(struct shell *shell, struct words words)
{
    (void)take_options(&words, '-');
    if (shell->output)
        shell_print(shell, span_of(programs_input(shell, words)));
    return SUCCESS;
}

static struct outcome program_tee(struct shell *shell, struct words words)
{
    bool appends = take_options(&words, 'a');
    const char *text = programs_input(shell, (struct words){0});
    for (size_t i = 0; i < words.count && reading_spend(shell->reading, 1); i++)
        files_write(shell->reading, shell->container, path_of(shell, words.items[i]), text, appends);
    shell_print(shell, span_of(text));
    return SUCCESS;
}

static void copy_file(struct shell *shell, const char *from, const char *to)
{
    files_write(shell->reading, shell->container, to, programs_input(shell, (struct words){&from, 1}), false);
}

/* Also mv and ln. What was moved stays, and does no harm. */
static struct outcome program_cp(struct shell *shell, struct words words)
{
    struct reading *reading = shell->reading;
    (void)take_options(&words, '-');
    if (words.count < 2)
        return programs_give_up(shell);
    const char *last = words.items[words.count - 1], *target = path_of(shell, last);
    bool is_directory =
        words.count > 2 || text_ends_with(last, "/") || files_is_directory(reading, shell->container, target);
    for (size_t i = 0; i + 1 < words.count && reading_spend(reading, 1); i++) {
        const char *from = path_of(shell, words.items[i]), *name = strrchr(from, '/'), **paths;
        bool keeps_name = is_directory && name && !text_ends_with(words.items[i], "/.");
        const char *to = keeps_name ? files_path(reading, target, name + 1) : target;
        size_t count = files_below(reading, shell->container, from, &paths);
        for (size_t j = 0; j < count && reading_spend(reading, 1); j++)
            copy_file(shell, paths[j], files_path(reading, to, paths[j] + strlen(from) + 1));
        if (!count)
            copy_file(shell, from, to);
    }
    return SUCCESS;
}

static struct outcome write_nothing(struct shell *shell, struct words words, bool appends)
{
    (void)take_options(&words, '-');
    for (size_t i = 0; i < words.count && reading_spend(shell->reading, 1); i++) {
        const char *path = path_of(shell, words.items[i]);
        if (appends || files_read(shell->reading, shell->container, path).is_known)
            files_write(shell->reading, shell->container, path, "", appends);
    }
    return SUCCESS;
}

static struct outcome program_touch(struct shell *shell, struct words words)
{
    return write_nothing(shell, words, true);
}

static struct outcome program_rm(struct shell *shell, struct words words)
{
    return write_nothing(shell, words, false);
}

static struct outcome program_envsubst(struct shell *shell, struct words words)
{
    (void)words;
    for (const char *at = programs_input(shell, (struct words){0});
         *at && reading_spend(shell->reading, 1);) {
        size_t braces = text_starts_with(at, "${"),
               length = *at == '$' ? syntax_name_length(at + 1 + braces) : 0;
        if (!length || (braces && at[2 + length] != '}')) {
            shell_print(shell, (struct span){at++, 1});
            continue;
        }
        struct words value =
            shell_variable(shell, reading_copy(shell->reading, (struct span){at + 1 + braces, length}));
        shell_print(shell, span_of(value.count ? value.items[0] : ""));
        at += 1 + length + 2 * braces;
    }
    return SUCCESS;
}

/* Only `tr -d` with a plain set, which is how a line end is taken off a password. */
static struct outcome program_tr(struct shell *shell, struct words words)
{
    if (words.count != 2 || !text_equal(words.items[0], "-d") || strpbrk(words.items[1], "[-"))
        return programs_give_up(shell);
    struct shell unwanted = *shell;
    unwanted.output = reading_buffer(shell->reading);
    print_text(&unwanted, words.items[1], true);
    for (const char *at = programs_input(shell, (struct words){0});
         *at && reading_spend(shell->reading, unwanted.output->length); at++)
        shell_print(shell, (struct span){at, !strchr(buf_text(unwanted.output), *at)});
    return SUCCESS;
}

static struct outcome program_base64(struct shell *shell, struct words words)
{
    struct span bytes;
    if (!take_options(&words, 'd') ||
        !base64_decode(shell->reading->arena, span_of(programs_input(shell, words)), &bytes))
        return programs_give_up(shell);
    shell_print(shell, span_of(bytes.at));
    return SUCCESS;
}

/* What it prints is not known. Most uses do nothing else, and those leave the reading sure. */
static struct outcome program_awk(struct shell *shell, struct words words)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i], *print = strstr(word, "print");
        bool has_unseen_code = *word == '-' && word[1] != 'v' && word[1] != 'F';
        if (!reading_spend(shell->reading, strlen(word)) || has_unseen_code || strstr(word, "system") ||
            strstr(word, "getline") || (print && strpbrk(print, ">|")))
            return programs_give_up(shell);
    }
    shell_print(shell, span_of(UNKNOWN_TEXT "\n"));
    return shell_guess(shell);
}

static struct outcome program_hostname(struct shell *shell, struct words words)
{
    shell_print(shell, span_of(words.count ? UNKNOWN_TEXT : shell->reading->pod_name));
    shell_print(shell, span_of("\n"));
    return SUCCESS;
}

program *programs_find(const char *name)
{
    static const struct {
        const char *name;
        program *run;
    } programs[] = {
        {"[", program_test},
        {"[[", program_double_bracket},
        {"awk", program_awk},
        {"base64", program_base64},
        {"cat", program_cat},
        {"cp", program_cp},
        {"echo", program_echo},
        {"envsubst", program_envsubst},
        {"hostname", program_hostname},
        {"ln", program_cp},
        {"mv", program_cp},
        {"printf", program_printf},
        {"rm", program_rm},
        {"sed", program_sed},
        {"tee", program_tee},
        {"test", program_test},
        {"touch", program_touch},
        {"tr", program_tr},
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (text_equal(programs[i].name, name))
            return programs[i].run;
    return NULL;
}
