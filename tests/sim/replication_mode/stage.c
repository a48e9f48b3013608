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
