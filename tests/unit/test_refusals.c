/* An upgrade must not refuse a manifest that the previous release accepted, and that could work. */
#include <string.h>

#include "policy/admission/validate/checks.h"
#include "tests/unit/support/unit.h"

/* The refusals of the commit that scripts/build-previous names. */
static const char previous[] =
    " bad-value unknown-key reserved-key misplaced-key conflicting-values not-a-string wrong-type no-position"
    " partial-shard shard-count slots-dropped position-taken deployment-replicas deployment-surge"
    " selector-overlap forced-together ordered-readiness cluster-mode-off reshuffle rule-removed"
    " position-edited ";

/* These refuse only where `mode` is or was replication, a key which that release refused itself. */
static const char about_replication[] = " cluster-mode-on sentinel service-name too-few-pods mode-change ";

static void a_new_check_only_warns(void **state)
{
    for (const struct check *check = check_table; check < check_table + CHECK_COUNT; check++) {
        const char *word = arena_printf(*state, " %s ", check->id);
        if (check->refuses && !strstr(previous, word) && !strstr(about_replication, word))
            fail_msg("%s refuses what the previous release may have accepted", check->id);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(a_new_check_only_warns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
