#include <string.h>

#include "certs/authority.h"
#include "server/tls/identity.h"
#include "tests/unit/support/unit.h"

#define START INT64_C(1800000000000)
#define DAY INT64_C(86400000)

static const char *const names[] = {"sw.home.svc", "sw", NULL};
static const struct authority_terms usual = {names, 300 * DAY, 30 * DAY, START, DAY};

static const char *renew(struct arena *arena, struct authority *authority,
                         const struct authority_terms *terms)
{
    const char *change;
    struct error error;
    if (!authority_renew(arena, authority, terms, &change, &error))
        fail_msg("%s", error.text);
    return change ? change : "";
}

static size_t count_of(struct arena *arena, const char *bundle)
{
    struct certificate *certificates;
    size_t count;
    struct error error;
    assert_true(certificate_split(arena, bundle, &certificates, &count, &error));
    return count;
}

static bool trusts(struct arena *arena, const char *bundle, const struct keypair *serving, int64_t now_ms)
{
    struct certificate *cas;
    size_t count;
    struct validity validity;
    struct error error;
    assert_true(certificate_split(arena, bundle, &cas, &count, &error));
    assert_true(certificate_check_pair(serving, &validity, &error));
    for (size_t i = 0; i < count; i++)
        if (certificate_serves(serving->certificate, cas[i].text, names))
            return now_ms < cas[i].validity.until_ms && now_ms < validity.until_ms;
    return false;
}

static void starts_from_nothing_and_then_rests(void **state)
{
    struct authority authority = {0};
    struct authority_terms terms = usual;
    assert_string_equal(renew(*state, &authority, &terms), "made a CA; issued a serving certificate");
    assert_true(trusts(*state, authority.bundle, &authority.serving, START));
    assert_false(
        certificate_serves(authority.serving.certificate, authority.bundle, (const char *[]){"other", NULL}));
    terms.now_ms = START + 20 * DAY - 1000;
    assert_string_equal(renew(*state, &authority, &terms), "");
    terms.now_ms = START + 20 * DAY;
    assert_string_equal(renew(*state, &authority, &terms), "issued a serving certificate");
}

/* A replica may be one step behind the API server's bundle, or one step ahead of it. */
static void each_step_of_a_rotation_overlaps_the_last(void **state)
{
    struct authority authority = {0};
    struct authority_terms terms = {names, 60000, 30000, START, 0};
    int switches = 0;
    renew(*state, &authority, &terms);
    for (; terms.now_ms < START + 140000; terms.now_ms += 2000) {
        struct authority before = authority;
        switches += strstr(renew(*state, &authority, &terms), "switched") != NULL;
        assert_true(trusts(*state, authority.bundle, &before.serving, terms.now_ms));
        assert_true(trusts(*state, before.bundle, &authority.serving, terms.now_ms));
        assert_in_range(count_of(*state, authority.bundle), 1, 2);
        terms.published_for_ms =
            text_equal(before.bundle, authority.bundle) ? terms.published_for_ms + 2000 : 0;
    }
    assert_int_equal(switches, 3);
    assert_int_equal(count_of(*state, authority.bundle), 1);
}

static void a_ca_that_is_not_published_does_not_sign(void **state)
{
    struct authority authority = {0};
    struct authority_terms terms = usual;
    renew(*state, &authority, &terms);
    terms.published_for_ms = 0;
    terms.now_ms = START + 290 * DAY;
    assert_string_equal(renew(*state, &authority, &terms), "made the next CA; issued a serving certificate");
    terms.now_ms = START + 299 * DAY;
    assert_string_equal(renew(*state, &authority, &terms), "");
    terms.now_ms = START + 300 * DAY;
    assert_contains(renew(*state, &authority, &terms), "switched");
}

static void repairs_damage_and_follows_new_terms(void **state)
{
    struct authority authority = {0};
    struct authority_terms terms = usual;
    renew(*state, &authority, &terms);
    struct keypair old = authority.serving;
    authority.signer.key = "garbage";
    assert_contains(renew(*state, &authority, &terms), "made a CA");
    assert_true(trusts(*state, authority.bundle, &old, START));
    authority.serving.key = old.key;
    assert_string_equal(renew(*state, &authority, &terms), "issued a serving certificate");
    terms.names = (const char *[]){"renamed.home.svc", NULL};
    assert_string_equal(renew(*state, &authority, &terms), "issued a serving certificate");
    terms.now_ms += DAY;
    assert_string_equal(renew(*state, &authority, &terms), "removed former CAs from the bundle");
    terms.ca_lifetime_ms = DAY;
    assert_string_equal(renew(*state, &authority, &terms), "made the next CA");
}

static void a_chain_torn_anywhere_inside_a_certificate_is_refused(void **state)
{
    struct authority authority = {0};
    struct validity validity;
    struct error error;
    renew(*state, &authority, &usual);
    const char *chain = arena_printf(*state, "%s%s", authority.serving.certificate, authority.bundle);
    size_t first = strlen(authority.serving.certificate), all = strlen(chain);
    for (size_t length = 0; length <= all; length++) {
        struct keypair pair = {arena_strndup(*state, chain, length), authority.serving.key};
        bool whole = length == first - 1 || length == first || length >= all - 1;
        assert_int_equal(certificate_check_pair(&pair, &validity, &error), whole);
    }
    assert_false(certificate_check_pair(&(struct keypair){chain, authority.signer.key}, &validity, &error));
    assert_contains(error.text, "does not belong");
}

static void an_expired_certificate_is_not_put_to_use(void **state)
{
    struct authority authority = {0};
    struct authority_terms terms = usual;
    struct error error;
    terms.now_ms = 10000 * DAY;
    renew(*state, &authority, &terms);
    struct identity *identity = identity_new();
    assert_false(identity_set_pair(identity, &authority.serving, &error));
    assert_contains(error.text, "expired at 1997-");
    assert_false(identity_is_usable(identity));
    identity_free(identity);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(starts_from_nothing_and_then_rests),
        ARENA_TEST(each_step_of_a_rotation_overlaps_the_last),
        ARENA_TEST(a_ca_that_is_not_published_does_not_sign),
        ARENA_TEST(repairs_damage_and_follows_new_terms),
        ARENA_TEST(a_chain_torn_anywhere_inside_a_certificate_is_refused),
        ARENA_TEST(an_expired_certificate_is_not_put_to_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
