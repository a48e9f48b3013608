/* Scenarios in which replicas-per-shard is lowered. scenarios.c lists them. */
#pragma once

#include "tests/sim/stage.h"

script replicas_are_lowered, replicas_and_shards_are_lowered_together,
    shard_is_removed_after_replicas_were_lowered, lower_replicas_are_rolled_back,
    old_volume_missed_that_a_primary_changed_shards, member_crashes_while_replicas_are_lowered,
    drain_meets_a_lowering_of_replicas;
