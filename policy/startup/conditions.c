/* `test`, `[` and `[[`. */
#include <string.h>

#include "base/memory.h"
#include "policy/startup/files.h"
#include "policy/startup/shell.h"

static struct outcome sure(bool holds)
{
    return (struct outcome){holds, false};
}

static struct outcome negated(struct outcome outcome, bool negates)
{
    return (struct outcome){outcome.succeeded != negates, outcome.is_guess};
}

static struct outcome has_text(struct shell *shell, const char *text)
{
    return *text == STAND_IN_MARK ? shell_guess(shell) : sure(*text);
}

static struct outcome test_one(struct shell *shell, const char *sign, const char *operand)
{
    if (text_equal(sign, "-n") || text_equal(sign, "-z"))
        return negated(has_text(shell, operand), sign[1] == 'z');
    if (strlen(sign) != 2 || sign[0] != '-' || !strchr("defrsx", sign[1]))
        return shell_guess(shell);
    if (!*operand)
        return FAILURE;
    const char *path = files_path(shell->reading, shell->directory, operand);
    if (strchr("de", sign[1]) && files_is_directory(shell->reading, shell->container, path))
        return SUCCESS;
    struct file file = files_read(shell->reading, shell->container, path);
    return file.is_known ? sure(sign[1] != 'd' && file.text && (sign[1] != 's' || *file.text))
                         : shell_guess(shell);
}

static struct outcome test_two(struct shell *shell, const char *const *words, bool takes_patterns)
{
    static const struct {
        const char *sign;
        bool less, same, more;
    } orders[] = {{"-eq", false, true, false}, {"-ne", true, false, true},  {"-lt", true, false, false},
                  {"-le", true, true, false},  {"-gt", false, false, true}, {"-ge", false, true, true}};
    const char *left = words[0], *sign = words[1], *right = words[2];
    bool denies = text_equal(sign, "!=");
    if (!reading_is_known(left) || !reading_is_known(right))
        return negated(shell_guess(shell), denies);
    if (denies || text_equal(sign, "=") || text_equal(sign, "=="))
        return sure((text_equal(left, right) ||
                     (takes_patterns && files_pattern_fits(shell->reading, right, left, 0))) != denies);
    int64_t a, b;
    if (span_to_int(span_of(left), 0, INT32_MAX, &a) && span_to_int(span_of(right), 0, INT32_MAX, &b))
        for (size_t i = 0; i < COUNT_OF(orders); i++)
            if (text_equal(sign, orders[i].sign))
                return sure(a < b ? orders[i].less : a == b ? orders[i].same : orders[i].more);
    return shell_guess(shell);
}

static struct outcome test_term(struct shell *shell, struct words words, bool takes_patterns)
{
    bool negates = words.count > 1 && text_equal(words.items[0], "!");
    words = words_from(words, negates);
    return negated(words.count == 0   ? FAILURE
                   : words.count == 1 ? has_text(shell, words.items[0])
                   : words.count == 2 ? test_one(shell, words.items[0], words.items[1])
                   : words.count == 3 ? test_two(shell, words.items, takes_patterns)
                                      : shell_guess(shell),
                   negates);
}

static struct outcome test_all(struct shell *shell, struct words words, bool is_double)
{
    const char *both = is_double ? "&&" : "-a", *either = is_double ? "||" : "-o";
    bool any_holds = false, all_hold = true, is_guess = false;
    for (size_t start = 0, i = 0; i <= words.count && words.count; i++) {
        bool ends_group = i == words.count || text_equal(words.items[i], either);
        if (!ends_group && !text_equal(words.items[i], both))
            continue;
        if (all_hold && !any_holds) {
            struct outcome term = test_term(shell, (struct words){words.items + start, i - start}, is_double);
            all_hold = term.succeeded;
            is_guess |= term.is_guess;
        }
        any_holds |= ends_group && all_hold;
        all_hold |= ends_group;
        start = i + 1;
    }
    return (struct outcome){any_holds, is_guess};
}

struct outcome program_test(struct shell *shell, struct words words)
{
    words.count -= words.count && text_equal(words.items[words.count - 1], "]");
    return test_all(shell, words, false);
}

struct outcome program_double_bracket(struct shell *shell, struct words words)
{
    return test_all(shell, words, true);
}
