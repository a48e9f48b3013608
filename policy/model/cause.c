#include "policy/model/cause.h"

#include "base/text.h"

/* A test keeps docs/cli.md in step with this table. */
const struct cause_row causes[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = {"unknown", "shardwarden did not see why"},
    [CAUSE_FAILOVER] = {"failover", "the primary was gone, and shardwarden promoted a replica"},
    [CAUSE_TAKEOVER] = {"takeover",
                        "the primary was gone, and shardwarden promoted a replica without a vote"},
    [CAUSE_ELECTION] = {"election", "the primary was away, and Valkey or a person promoted a replica"},
    [CAUSE_SAVE_FAILURE] = {"save-failure", "the primary could not save, and handed over"},
    [CAUSE_EVICTION] = {"eviction", "the primary handed over before its eviction"},
    [CAUSE_ROLLOUT] = {"rollout", "the primary handed over before a rollout replaced it"},
    [CAUSE_SCALE_IN] = {"scale-in", "the primary handed over before a scale-in removed it"},
    [CAUSE_DELETION] = {"deletion", "the primary handed over as its pod was deleted"},
    [CAUSE_SPREAD] = {"spread", "the primary handed over, so that the cluster survives more"},
    [CAUSE_FAILBACK] = {"failback", "the role went back to the member that starts with it"},
    [CAUSE_PROMOTE] = {"promote", "a person asked for that with `shardwarden promote`"},
    [CAUSE_MANUAL] = {"manual", "the primary was well, and was made to hand over by a command to Valkey"},
};

enum cause cause_parse(const char *name)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (text_equal(name, causes[cause].name))
            return cause;
    return CAUSE_UNKNOWN;
}
