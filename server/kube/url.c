#include "server/kube/url.h"

#include <string.h>

const char *kube_escape(struct arena *arena, const char *text)
{
    static const char digits[] = "0123456789ABCDEF";
    char *escaped = arena_alloc(arena, strlen(text) + 1, 3), *out = escaped;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if ((*c >= '0' && *c <= '9') || ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z') || strchr("-._~", *c)) {
            *out++ = (char)*c;
        } else {
            *out++ = '%';
            *out++ = digits[*c >> 4];
            *out++ = digits[*c & 15];
        }
    }
    return escaped;
}

const char *kube_with_query(struct arena *arena, const char *path, const char *name, const char *value)
{
    return arena_printf(arena, "%s%c%s=%s", path, strchr(path, '?') ? '&' : '?', name,
                        kube_escape(arena, value));
}
