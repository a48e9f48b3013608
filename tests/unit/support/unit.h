/* cmocka with the headers that it needs first, and helpers for all unit tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"

/* Set-up and tear-down that leave a fresh `struct arena *` in the test's state. */
int unit_arena_open(void **state);
int unit_arena_close(void **state);
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, unit_arena_open, unit_arena_close)

/* The text of a file, by its path from the top of the repository. Fails the test if it cannot be read. */
const char *unit_read(struct arena *arena, const char *path);

/* Fails the test, showing both texts, unless `text` contains `part`. */
void assert_contains(const char *text, const char *part);
