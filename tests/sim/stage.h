/* What the named scenarios are made of. */
#pragma once

#include "tests/sim/world.h"

enum {
    PATIENCE_TICKS = 200
};

void form_with(struct world *world, int shards, int members_per_shard);
void form(struct world *world, int shards);
void form_on_volumes(struct world *world, int shards);

/* For a member that has yet to start: it will find a key in each of these slots, and no nodes.conf. */
void give_file(struct world *world, int ordinal, unsigned slots);

struct process *replica_of(struct world *world, const struct process *primary);
struct process *other_replica_of(struct world *world, const struct process *primary,
                                 const struct process *replica);

/* Scales, and returns at the first moment that a slot has another primary: that one. */
struct process *first_target(struct world *world, int shards,
                             void (*on_import)(struct world *, struct process *));

/* Adds a second shard, and returns its primary once a slot is half migrated there; or NULL. */
struct process *first_target_by_key(struct world *world, const struct process *source);

/* No command or message is lost at random. Returns the primary of the first shard. */
struct process *calm_before_storm(struct world *world, int shards, int members_per_shard, bool persistent);

void cut_off(struct world *world, int host);
void force_delete(struct world *world, int ordinal);
void keep_down(struct world *world, struct process *process, int duration_ms);
void lose_with_volume(struct world *world, struct process *process);
void start_unwatched(struct world *world, int ordinal);
