#include "base/yaml_scalar.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    LONGEST_NUMBER = 128
};

static bool is_one_of(struct span text, const char *words)
{
    for (struct span rest = span_of(words); rest.length;) {
        struct span word = span_cut(&rest, ' ');
        if (word.length == text.length && memcmp(word.at, text.at, word.length) == 0)
            return true;
    }
    return false;
}

static json_object *read_integer(const char *text)
{
    static const struct {
        const char *prefix, *digits;
        int base;
    } notations[] = {
        {"0x", "0123456789abcdefABCDEF", 16},
        {"0X", "0123456789abcdefABCDEF", 16},
        {"0o", "01234567", 8},
        {"0O", "01234567", 8},
        {"0b", "01", 2},
        {"0B", "01", 2},
        {"0", "01234567", 8},
        {"", "0123456789", 10},
    };
    bool negative = *text == '-';
    text += negative || *text == '+';
    for (size_t i = 0; i < COUNT_OF(notations); i++) {
        if (!text_starts_with(text, notations[i].prefix))
            continue;
        const char *digits = text + strlen(notations[i].prefix);
        if (!*digits || digits[strspn(digits, notations[i].digits)])
            continue;
        errno = 0;
        int64_t number = strtoll(digits, NULL, notations[i].base);
        return errno ? NULL : memory_checked(json_object_new_int64(negative ? -number : number));
    }
    return NULL;
}

static json_object *read_float(const char *text)
{
    char *end;
    if (text[strspn(text, "+-.0123456789eE")])
        return NULL;
    double number = strtod(text, &end);
    if (end == text || *end || !isfinite(number))
        return NULL;
    /* kubectl sends 3.0 as 3. */
    if (number > -1e15 && number < 1e15 && number == (double)(int64_t)number)
        return memory_checked(json_object_new_int64((int64_t)number));
    return memory_checked(json_object_new_double(number));
}

static json_object *read_number(struct span text)
{
    char digits[LONGEST_NUMBER] = "";
    size_t length = 0;
    if (text.length >= sizeof digits || !strchr("+-.0123456789", text.at[0]))
        return NULL;
    for (size_t i = 0; i < text.length; i++)
        if (text.at[i] != '_' || text.at[0] == '.')
            digits[length++] = text.at[i];
    json_object *number = read_integer(digits);
    return number ? number : read_float(digits);
}

json_object *yaml_scalar_resolve(const char *text, size_t length)
{
    struct span span = {text, length};
    if (length == 0 || is_one_of(span, "~ null Null NULL"))
        return NULL;
    if (is_one_of(span, "y Y yes Yes YES true True TRUE on On ON"))
        return memory_checked(json_object_new_boolean(true));
    if (is_one_of(span, "n N no No NO false False FALSE off Off OFF"))
        return memory_checked(json_object_new_boolean(false));
    if (is_one_of(span, ".inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF .nan .NaN .NAN"))
        return memory_checked(json_object_new_double(NAN));
    json_object *number = read_number(span);
    return number ? number : memory_checked(json_object_new_string_len(text, (int)length));
}
