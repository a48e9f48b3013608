/* Situations that the simulator's model does not produce. A test starts from the model's healthy cluster of
 * three shards, changes the snapshot by hand, and looks at the plan. */
#pragma once

#include "policy/planner/plan.h"
#include "tests/sim/world.h"
#include "tests/unit/support/unit.h"

struct member {
    struct pod *pod;
    struct report *report;
};

struct scene {
    struct arena *arena;
    struct world *world;
    struct snapshot *snapshot;
    struct workload *workload;
    struct member primary, replica, third; /* of the first shard; `third` only if it has three members */
    struct member other;                   /* the primary of the second */
    struct plan *plan;
};

/* Each ends with the arena. new_scene has two members in a shard. */
struct scene *new_scene(struct arena *arena);
struct scene *new_scene_of(struct arena *arena, int members_per_shard);

/* No time has passed, and there is no snapshot yet. */
struct scene *new_unformed_scene(struct arena *arena, int shards, int members_per_shard);

/* Takes a new snapshot of the model. */
void look(struct scene *scene);
struct member member_at(const struct scene *scene, size_t index);

void ask_to_leave(struct scene *scene, struct member member, enum leave_kind kind);
void scale(struct scene *scene, int replicas);
void refuse(struct member member);
void silence(struct member member);

/* The kubelet reports it, and the links of its replicas go down. */
void crash(struct scene *scene, struct member member);

/* In every node's view. */
void set_slots(struct scene *scene, struct member owner, struct slots slots);

/* Plans on the same snapshot each second, for so long. */
void plan_for(struct scene *scene, int seconds);
void save_record(struct scene *scene);

/* Of the last plan. `planned` fails the test without such an action, and `note` is "" without such a note. */
bool plans(const struct scene *scene, enum action_kind kind);
const struct action *planned(const struct scene *scene, enum action_kind kind);
const char *note(const struct scene *scene, const char *id);
