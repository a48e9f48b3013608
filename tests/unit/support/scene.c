#include "tests/unit/support/scene.h"

#include "policy/model/keys.h"
#include "policy/planner/planner.h"
#include "policy/planner/record_update.h"

struct member member_at(const struct scene *scene, size_t index)
{
    return (struct member){(struct pod *)scene->snapshot->objects->pods[index],
                           (struct report *)&scene->snapshot->reports[index]};
}

void look(struct scene *scene)
{
    scene->snapshot = observe_snapshot(scene->world, scene->arena);
    scene->workload = (struct workload *)scene->snapshot->objects->workloads[0];
    size_t each = (size_t)scene->world->members_per_shard, first = 0, second = each;
    while (scene->snapshot->reports[first].replica)
        first++;
    while (scene->snapshot->reports[second].replica)
        second++;
    scene->primary = member_at(scene, first);
    scene->replica = member_at(scene, (first + 1) % each);
    scene->third = member_at(scene, (first + 2) % each);
    scene->other = member_at(scene, second);
}

static void free_world(void *world)
{
    schedule_free(world);
}

struct scene *new_unformed_scene(struct arena *arena, int shards, int members_per_shard)
{
    struct scene *scene = ARENA_NEW(arena, struct scene, 1);
    struct world *world = schedule_new(0, NULL);
    arena_defer(arena, free_world, world);
    *scene = (struct scene){.arena = arena, .world = world};
    world->atomic_moves = true;
    world->members_per_shard = members_per_shard;
    world->replicas = world->most_replicas = shards * members_per_shard;
    world->host_count = 3;
    return scene;
}

struct scene *new_scene_of(struct arena *arena, int members_per_shard)
{
    struct scene *scene = new_unformed_scene(arena, 3, members_per_shard);
    struct world *world = scene->world;
    schedule_settle(world);
    assert_string_equal(world->violation, "");
    replication_step(world); /* with no write in flight */
    look(scene);
    scene->primary.report->keys = scene->replica.report->keys = 10;
    return scene;
}

struct scene *new_scene(struct arena *arena)
{
    return new_scene_of(arena, 2);
}

void plan_for(struct scene *scene, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        scene->snapshot->steady_ms += 1000;
        scene->plan = planner_plan(scene->arena, scene->snapshot, &scene->world->history);
    }
}

void save_record(struct scene *scene)
{
    ((struct cluster_objects *)scene->snapshot->objects)->record = record_update(scene->arena, scene->plan);
}

static const struct action *find_action(const struct scene *scene, enum action_kind kind)
{
    for (size_t i = 0; i < scene->plan->action_count; i++)
        if (scene->plan->actions[i].kind == kind)
            return &scene->plan->actions[i];
    return NULL;
}

bool plans(const struct scene *scene, enum action_kind kind)
{
    return find_action(scene, kind) != NULL;
}

const struct action *planned(const struct scene *scene, enum action_kind kind)
{
    assert_true(plans(scene, kind));
    return find_action(scene, kind);
}

const char *note(const struct scene *scene, const char *id)
{
    for (size_t i = 0; i < scene->plan->note_count; i++)
        if (text_equal(scene->plan->notes[i].shown.id, id))
            return scene->plan->notes[i].shown.message;
    return "";
}

void ask_to_leave(struct scene *scene, struct member member, enum leave_kind kind)
{
    struct pairs *annotations = &member.pod->meta.annotations;
    *ARENA_PUSH(scene->arena, annotations->items, annotations->count) = (struct pair){
        ANNOTATION_LEAVE,
        leave_request_write(scene->arena, (struct leave_request){kind, scene->snapshot->wall_ms})};
}

void refuse(struct member member)
{
    *member.report = (struct report){.reach = REACH_REFUSED,
                                     .reason = "refused",
                                     .problem = "",
                                     .container = "valkey",
                                     .run_id = "",
                                     .ended_run_id = ""};
}

void silence(struct member member)
{
    refuse(member);
    member.report->reach = REACH_UNKNOWN;
}

void crash(struct scene *scene, struct member member)
{
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
        if (text_equal(member_at(scene, i).report->primary_ip, member.pod->ip))
            member_at(scene, i).report->link_up = false;
    struct container *container = &member.pod->spec.containers[0];
    container->running = false;
    container->ended = true;
    container->ended_id = container->id;
    refuse(member);
}

void set_slots(struct scene *scene, struct member owner, struct slots slots)
{
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++) {
        struct peer *line =
            (struct peer *)report_find_peer(member_at(scene, i).report, owner.report->self->id);
        if (line)
            line->slots = slots;
    }
}

void scale(struct scene *scene, int replicas)
{
    scene->workload->replicas = replicas;
    scene->snapshot->desired = desired_members_build(scene->arena, scene->snapshot->objects);
}
