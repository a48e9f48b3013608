#include "certs/authority.h"

#include <string.h>

enum {
    LONGEST_OVERLAP_MS = 3600000
};

struct renewal {
    struct arena *arena;
    struct authority *authority;
    const struct authority_terms *terms;
    const char *change;
    struct error *error;
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t overlap_ms(const struct authority_terms *terms)
{
    return least(terms->ca_lifetime_ms / 10, LONGEST_OVERLAP_MS);
}

static bool is_usable(const struct keypair *pair, const struct authority_terms *terms,
                      struct validity *validity)
{
    struct error unused;
    return certificate_check_pair(pair, validity, &unused) && validity->from_ms <= terms->now_ms &&
           terms->now_ms < validity->until_ms;
}

/* A lifetime that was lowered applies to what has been issued already. */
static bool is_due(struct validity validity, int64_t lifetime_ms, int64_t now_ms)
{
    int64_t issued_ms = validity.from_ms + CERTIFICATE_BACKDATE_MS;
    return now_ms >= issued_ms + least(validity.until_ms - issued_ms, lifetime_ms) / 3 * 2;
}

static void note(struct renewal *renewal, const char *change)
{
    renewal->change = arena_join(renewal->arena, renewal->change, "; ", change);
}

static bool issue_ca(struct renewal *renewal, struct keypair *ca, const char *change)
{
    const struct authority_terms *terms = renewal->terms;
    note(renewal, change);
    return certificate_issue_ca(renewal->arena, terms->now_ms, terms->now_ms + terms->ca_lifetime_ms, ca,
                                renewal->error);
}

static bool renew_signer(struct renewal *renewal)
{
    struct authority *authority = renewal->authority;
    const struct authority_terms *terms = renewal->terms;
    struct validity signer, next;
    bool has_signer = is_usable(&authority->signer, terms, &signer),
         has_next = is_usable(&authority->next, terms, &next);
    if (!has_next)
        authority->next = (struct keypair){0};
    if (has_signer && !has_next)
        return !is_due(signer, terms->ca_lifetime_ms, terms->now_ms) ||
               issue_ca(renewal, &authority->next, "made the next CA");
    if (has_signer && terms->published_for_ms < overlap_ms(terms))
        return true;
    authority->retire_ms = terms->now_ms + overlap_ms(terms);
    if (!has_next)
        return issue_ca(renewal, &authority->signer, "made a CA");
    authority->signer = authority->next;
    authority->next = (struct keypair){0};
    note(renewal, "switched to the next CA");
    return true;
}

static bool renew_serving(struct renewal *renewal)
{
    struct authority *authority = renewal->authority;
    const struct authority_terms *terms = renewal->terms;
    struct validity signer, serving;
    if (!certificate_check_pair(&authority->signer, &signer, renewal->error))
        return false;
    /* One that ends with its CA cannot be bettered until the CA is. */
    if (is_usable(&authority->serving, terms, &serving) &&
        certificate_serves(authority->serving.certificate, authority->signer.certificate, terms->names) &&
        (serving.until_ms >= signer.until_ms || !is_due(serving, terms->serving_lifetime_ms, terms->now_ms)))
        return true;
    note(renewal, "issued a serving certificate");
    return certificate_issue_serving(renewal->arena, &authority->signer, terms->names, terms->now_ms,
                                     least(terms->now_ms + terms->serving_lifetime_ms, signer.until_ms),
                                     &authority->serving, renewal->error);
}

static const char *add_trusted(struct renewal *renewal, const char *bundle, const char *more)
{
    struct certificate *certificates;
    size_t count;
    struct error unused;
    certificate_split(renewal->arena, more, &certificates, &count, &unused);
    for (size_t i = 0; i < count; i++)
        if (renewal->terms->now_ms < certificates[i].validity.until_ms &&
            !strstr(bundle, certificates[i].text))
            bundle = arena_join(renewal->arena, bundle, "", certificates[i].text);
    return bundle;
}

static void renew_bundle(struct renewal *renewal)
{
    struct authority *authority = renewal->authority;
    /* Former CAs come first, so that a switch leaves the text as it is. */
    const char *bundle =
        renewal->terms->now_ms < authority->retire_ms ? add_trusted(renewal, "", authority->bundle) : "";
    bundle = add_trusted(renewal, add_trusted(renewal, bundle, authority->signer.certificate),
                         authority->next.certificate);
    if (!renewal->change && !text_equal(bundle, authority->bundle))
        note(renewal, "removed former CAs from the bundle");
    authority->bundle = bundle;
}

bool authority_renew(struct arena *arena, struct authority *authority, const struct authority_terms *terms,
                     const char **change, struct error *error)
{
    struct renewal renewal = {.arena = arena, .authority = authority, .terms = terms, .error = error};
    if (!renew_signer(&renewal) || !renew_serving(&renewal))
        return false;
    renew_bundle(&renewal);
    *change = renewal.change;
    return true;
}
