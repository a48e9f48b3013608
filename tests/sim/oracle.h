/* The judge of promise 3. It knows where the copies of every write are, and who doomed each that is lost. It
 * reads the model and the Events that a person would see, and nothing of the planner's. */
#pragma once

#include "tests/sim/world.h"

enum author {
    BY_FAULT, /* Kubernetes too */
    BY_VALKEY,
    BY_US
};

struct oracle *oracle_new(void);

/* Follows everything that can move or destroy a copy, or change who owns a slot. */
void oracle_review(struct world *world, enum author author);

/* For a cluster that has converged: what it does not serve is lost. */
void oracle_judge(struct world *world);

/* Returns the key that the write makes, or 0 once the slot is full. */
uint64_t oracle_see_write(struct world *world, const struct process *taker, int slot);

/* The same for a key that a member will find on its disk. */
uint64_t oracle_see_backup(struct world *world, int slot);

/* Each comes just before the thing happens. */
void oracle_see_import(struct world *world, const struct process *target, int slot, uint64_t keys);
void oracle_see_promotion(struct world *world, const struct process *replica);
void oracle_see_election(struct world *world);
void oracle_see_hang(struct world *world, const struct process *process);
void oracle_see_crash(struct world *world, const struct process *process);

void oracle_see_probe(struct world *world, const struct process *process);
void oracle_see_record(struct world *world, int64_t probed_ms);
void oracle_see_restart(struct world *world);
void oracle_see_event(struct world *world, const char *reason, const char *message);

/* The keys that a warning has called lost, or that came in the last second before a crash. */
uint64_t oracle_given_up(const struct world *world, int slot);

/* The keys that a move has taken to another primary. */
uint64_t oracle_moved(const struct world *world, int slot);
bool oracle_has_left(const struct world *world, int slot, int id); /* a move took the slot from that id */

/* The keys that there are now are the old keys, which a move must keep. */
void oracle_see_scaling(struct world *world);
