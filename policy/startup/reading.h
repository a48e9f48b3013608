/* One reading of a pod: what it may ask for, what it has spent, and where each value came from.
 * A value that cannot be known is a stand-in: three bytes that name its origin, and travel through scripts
 * and files as the value would. */
#pragma once

#include "base/buf.h"
#include "policy/model/pod.h"
#include "policy/model/source.h"

struct sources {
    /* Never returns NULL, and the results of a reading point into what it returns. Without it, no source is
     * given. */
    const struct source *(*read)(void *context, enum source_kind kind, const char *name);
    void *context;
};

struct origin {
    const char *description; /* such as "key password of Secret cache"; never made of a value */
    const char *text;        /* the value, or its stand-in */

    /* Set for a key of a source. */
    const struct source *source;
    enum source_kind kind;
    const char *name;

    size_t size, length; /* of `text`, with and without the line ends at its end */
};

enum {
    READING_MAX_CONFIG_MAPS = 32,
    READING_MAX_CONFIG_MAP_BYTES = 4 * 1024 * 1024, /* the last one may pass this */
    READING_MAX_ORIGINS = 512,
    READING_BUDGET = 4 * 1024 * 1024, /* bytes made or compared */
    READING_STEP = 256,               /* what a word or a command costs beyond its bytes */
    READING_SCAN = 32,                /* so many bytes that are only searched cost as much as one */
    READING_MAX_DEPTH = 32,
};

#define STAND_IN_MARK '\x01'
#define UNKNOWN_TEXT "\x01\x80\x80" /* the stand-in for whatever has no origin of its own */

/* A zeroed struct with the first four fields set is ready for use. */
struct reading {
    struct arena *arena;
    const struct pod_spec *spec;
    const char *pod_name;
    struct sources sources;

    size_t spent; /* may be preset, for a smaller budget */
    struct known_source *known;
    size_t known_count, config_map_count, config_map_bytes;
    const struct origin **origins;
    size_t origin_count;
    struct written_file *written; /* see files.h */
    bool has_read_shared_file;    /* one that a script wrote to a volume */
};

/* Asks for each source once. */
const struct source *reading_source(struct reading *reading, enum source_kind kind, const char *name);

/* The key of a source. Its text is a stand-in if the source was not read. NULL if it has no such key. */
const struct origin *reading_key(struct reading *reading, enum source_kind kind, const char *name,
                                 const char *key);

/* Notes a value that is not from a source. `text` is NULL for one that cannot be known. */
const struct origin *reading_note(struct reading *reading, const char *description, const char *text);

/* The origin of the first stand-in within `text`, or NULL if it has none. */
const struct origin *reading_gap(const struct reading *reading, const char *text);
bool reading_is_known(const char *text);

/* The origin of this very string, as variables_get or files_read gave it; or NULL. */
const struct origin *reading_origin_of_text(const struct reading *reading, const char *text);

/* The first origin whose value, but for line ends at its end, is `text`; or, with `as_part`, contains it. */
const struct origin *reading_origin_of(struct reading *reading, const char *text, bool as_part);

/* False once the budget is used up. */
bool reading_spend(struct reading *reading, size_t amount);

/* A buffer for reading_add, which pays for the bytes. Past the budget it adds nothing. */
struct buf *reading_buffer(struct reading *reading);
void reading_add(struct reading *reading, struct buf *buffer, struct span text);

/* A copy that is paid for, or UNKNOWN_TEXT. */
const char *reading_copy(struct reading *reading, struct span text);

struct span without_line_ends(const char *text);
