/* The one way to fail: return false or NULL, and leave a message that a user can act on. */
#pragma once

#include <stdbool.h>

struct error {
    char text[400];
};

/* Both return false, so that `return error_set(...)` ends a function. Long messages are cut. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "<context>: " in front of the message. */
bool error_wrap(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
