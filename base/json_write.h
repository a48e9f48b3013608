/* Writes JSON straight into a buffer, which costs far less than building a json-c tree.
 * `key` names the member inside an object, and is NULL inside an array or at the top. Commas are automatic.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

void json_open_object(struct buf *out, const char *key);
void json_close_object(struct buf *out);
void json_open_array(struct buf *out, const char *key);
void json_close_array(struct buf *out);

/* NULL is written as null. Bytes that are not UTF-8 become U+FFFD. */
void json_put_text(struct buf *out, const char *key, const char *text);
void json_put_int(struct buf *out, const char *key, int64_t number);
void json_put_bool(struct buf *out, const char *key, bool truth);

/* `json` must be one valid JSON value. */
void json_put_raw(struct buf *out, const char *key, const char *json);
