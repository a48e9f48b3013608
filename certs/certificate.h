/* Issues and inspects certificates. All of them are PEM text, and every time is in milliseconds since 1970.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

/* What we issue is valid from this long ago, for peers whose clocks are behind. */
#define CERTIFICATE_BACKDATE_MS 3600000

struct keypair {
    const char *certificate, *key;
};

struct validity {
    int64_t from_ms, until_ms;
};

/* Both make a new P-256 key. `names` is DNS names, ended by NULL. */
bool certificate_issue_ca(struct arena *arena, int64_t now_ms, int64_t until_ms, struct keypair *ca,
                          struct error *error);
bool certificate_issue_serving(struct arena *arena, const struct keypair *ca, const char *const *names,
                               int64_t now_ms, int64_t until_ms, struct keypair *serving,
                               struct error *error);

/* One certificate of a chain or a bundle. */
struct certificate {
    const char *text;
    struct validity validity;
};

/* Fails if there is none, or if one is cut short. */
bool certificate_split(struct arena *arena, const char *text, struct certificate **certificates,
                       size_t *count, struct error *error);

/* Checks that the chain is whole and that the key belongs to its first certificate, which `validity` is of.
 */
bool certificate_check_pair(const struct keypair *pair, struct validity *validity, struct error *error);

/* Whether `ca` signed the certificate, for every one of `names`. */
bool certificate_serves(const char *certificate, const char *ca, const char *const *names);
