#include "tests/sim/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NUMBER = 2048,
    NAME_SIZE = 16
};

/* SplitMix64. */
int world_random(struct world *world, int below)
{
    uint64_t bits = world->random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (int)((bits >> 33) % (uint64_t)below);
}

bool world_chance(struct world *world, int percent)
{
    return world_random(world, 100) < percent;
}

void world_tell(struct world *world, const char *format, ...)
{
    if (!world->story)
        return;
    char line[1000];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    buf_printf(world->story, "%7.2f s  %s\n", (double)world->now_ms / 1000, line);
}

void world_violate(struct world *world, const char *format, ...)
{
    if (*world->violation)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(world->violation, sizeof world->violation, format, arguments);
    va_end(arguments);
    world_tell(world, "VIOLATION: %s", world->violation);
}

struct process *world_process_at(struct world *world, int address)
{
    EACH_PROCESS (process, world)
        if (process->run && process->address == address)
            return process;
    return NULL;
}

struct process *world_process_with(struct world *world, int id)
{
    EACH_PROCESS (process, world)
        if (process->run && process->config.id == id)
            return process;
    return NULL;
}

struct process *world_process_of(struct world *world, int run)
{
    EACH_PROCESS (process, world)
        if (run && process->run == run)
            return process;
    return NULL;
}

struct process *world_process_in(struct world *world, const struct sim_pod *pod)
{
    EACH_PROCESS (process, world)
        if (process->run && pod->uid && process->pod_uid == pod->uid)
            return process;
    return NULL;
}

bool world_is_in_sight(const struct world *world, int host)
{
    return !world->hosts[host].off && !world->hosts[host].cut && !world->hosts[host].hidden;
}

bool world_is_reachable(const struct world *world, const struct process *process)
{
    return process && process->run && !process->frozen && world_is_in_sight(world, process->host);
}

bool world_can_talk(const struct world *world, const struct process *a, const struct process *b)
{
    return a && b && a != b && !a->frozen && !b->frozen &&
           world->hosts[a->host].cut == world->hosts[b->host].cut;
}

const char *world_name(char prefix, int number)
{
    static char names['z' - 'a' + 1][MAX_NUMBER][NAME_SIZE];
    if (number >= MAX_NUMBER)
        abort();
    char *name = names[prefix - 'a'][number];
    if (!*name && number)
        (void)snprintf(name, NAME_SIZE, "%c%d", prefix, number);
    return name;
}

const char *world_pod_name(int ordinal)
{
    static char names[MAX_PODS][NAME_SIZE];
    if (!*names[ordinal])
        (void)snprintf(names[ordinal], NAME_SIZE, "v-%d", ordinal);
    return names[ordinal];
}

int world_number(const char *name)
{
    int64_t number = 0;
    span_to_int(span_of(name + strcspn(name, "0123456789")), 0, MAX_NUMBER, &number);
    return (int)number;
}
