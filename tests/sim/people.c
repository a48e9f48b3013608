/* Scenarios for both modes, in which a person interferes with a random schedule. The person goes by the
 * clock, so the seed's faults stay the same. */
#include "policy/model/promotion_request.h"
#include "tests/sim/world.h"

enum {
    PROMOTES_EVERY_MS = 7000,
    KEEP_MS = 4000,
    PAUSES_EVERY_MS = 11000,
    PAUSE_LASTS_MS = 4000,
};

void a_person_promotes_one_member_after_another(struct world *world)
{
    /* In fog the primary has to keep its role. */
    if (world->weather == WEATHER_FOG)
        world->weather = WEATHER_PLANNED;
    world->person = PERSON_PROMOTES;
    world->has_persons_choice = true;
    world->model->at_random(world);
    world->person = PERSON_IDLE;
}

/* A pause mends nothing, so only planned work can be held to lose nothing. */
void a_person_pauses_planned_work_again_and_again(struct world *world)
{
    world->weather = WEATHER_PLANNED;
    world->person = PERSON_PAUSES;
    world->model->at_random(world);
    world->person = PERSON_IDLE;
}

bool people_have_paused(const struct world *world)
{
    return world->person == PERSON_PAUSES &&
           world->now_ms % PAUSES_EVERY_MS >= PAUSES_EVERY_MS - PAUSE_LASTS_MS;
}

const char *people_request_for(const struct world *world, struct arena *arena, int ordinal)
{
    int64_t round = world->now_ms / PROMOTES_EVERY_MS;
    if (world->person != PERSON_PROMOTES || !world->replicas || round * 11 % world->replicas != ordinal)
        return NULL;
    return promotion_request_write(
        arena, (struct promotion_request){round * PROMOTES_EVERY_MS, round % 2 * KEEP_MS});
}
