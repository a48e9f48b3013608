#include "policy/admission/homecoming.h"

#include "policy/model/timing.h"

int64_t homecoming_wait_ms(const struct record *record, const char *member, int64_t wall_ms)
{
    /* Under min-replicas-to-write it takes none, and the primary may be waiting for it. */
    if (!record || record->reign.min_replicas || text_equal(record->reign.member, member))
        return 0;
    for (size_t i = 0; i < record->identity_count; i++) {
        const struct record_identity *identity = &record->identities[i];
        int64_t left_ms = identity->voted_out_ms + SLOWEST_SERVICE_MOVES_MS - wall_ms;
        if (text_equal(identity->member, member) && identity->starts_as_primary && identity->voted_out_ms &&
            left_ms > 0)
            return left_ms < LONGEST_HOMECOMING_MS ? left_ms : LONGEST_HOMECOMING_MS;
    }
    return 0;
}
