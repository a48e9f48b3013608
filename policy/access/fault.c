#include "policy/access/fault.h"

bool fault_set(struct arena *arena, struct fault *fault, const char *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *fault = (struct fault){problem, arena_vprintf(arena, format, arguments)};
    va_end(arguments);
    return false;
}
