#include "tests/sim/replication_mode/stage.h"

struct process *plain_form(struct world *world, enum weather weather)
{
    world->weather = weather;
    plain_settle(world);
    plain_run_for(world, 3000);
    return *world->violation ? NULL : judge_chosen(world);
}

struct process *plain_form_away_from_home(struct world *world, enum weather weather)
{
    world->failback = false;
    faults_kill(world, plain_form(world, WEATHER_SHOWERS));
    return plain_form(world, weather);
}

void keep_nothing(struct world *world)
{
    world->volumes = world->aof = world->plain->saves_snapshots = false;
}

void keep_a_log(struct world *world)
{
    world->volumes = world->aof = true;
    world->plain->saves_snapshots = false;
}

struct process *form_three(struct world *world)
{
    world->replicas = world->most_replicas = 3;
    world->host_count = MAX_HOSTS;
    world->plain->min_replicas = 0;
    world->plain->write_percent = 80;
    return plain_form(world, WEATHER_STORM);
}

struct process *member(struct world *world, int ordinal)
{
    return world_process_in(world, &world->pods[ordinal]);
}

void keep_snapshots(struct world *world)
{
    world->aof = false;
    world->plain->saves_snapshots = true;
}

void fail_over_from_home(struct world *world)
{
    world->failback = false;
    faults_kill(world, form_three(world));
    plain_form(world, WEATHER_STORM);
}

int third_ordinal(struct world *world)
{
    return judge_chosen(world)->ordinal == 1 ? 2 : 1;
}

void hand_over_from_home(struct world *world)
{
    world->failback = false;
    struct sim_host *drained = &world->hosts[form_three(world)->host];
    drained->cordoned = true;
    plain_run_for(world, 8000);
    drained->cordoned = false;
    plain_form(world, WEATHER_PLANNED);
}

void run_before_adoption(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->plain->min_replicas = 0;
    world->plain->write_percent = 80;
    plain_wait(world, 30000);
}

struct process *await_start(struct world *world, int ordinal, void (*pass_time)(struct world *, int))
{
    while (!*world->violation && !member(world, ordinal))
        pass_time(world, PLAIN_TICK_MS);
    return member(world, ordinal);
}

void take_writes(struct world *world, struct process *process, int count)
{
    for (int i = 0; i < count && judge_see_write(world, process); i++)
        process->data.offset += WRITE_BYTES;
}
