#include "policy/admission/validate/traits.h"

#include "policy/model/keys.h"
#include "policy/model/storage.h"

static const struct json_shape probe_shape[] = {{"exec", NULL}, {0}};
static const struct json_shape env_shape[] = {{"name", NULL}, {"value", NULL}, {"valueFrom", NULL}, {0}};
static const struct json_shape env_from_shape[] = {{"prefix", NULL}, {0}};
const struct json_shape traits_container_shape[] = {
    {"name", NULL},
    {"image", NULL},
    {"restartPolicy", NULL},
    {"command", NULL},
    {"args", NULL},
    {"ports", NULL},
    {"volumeMounts", storage_mount_shape},
    {"env", env_shape},
    {"envFrom", env_from_shape},
    {"readinessProbe", probe_shape},
    {"startupProbe", probe_shape},
    {"livenessProbe", probe_shape},
    {0},
};

static bool surges(json_object *strategy)
{
    json_object *surge = json_at(strategy, "rollingUpdate.maxSurge");
    return !text_equal(json_text(strategy, "type"), "Recreate") && json_int(surge, "", 1) != 0 &&
           !text_equal(json_text(surge, ""), "0%");
}

struct traits *traits_decode(struct arena *arena, json_object *workload)
{
    json_object *spec = json_at(workload, "spec.template.spec"),
                *containers = json_member(spec, "containers");
    struct traits *traits = ARENA_NEW(arena, struct traits, 1);
    traits->spec = &pod_decode(arena, json_at(workload, "spec.template"))->spec;
    traits->starts_in_order = !text_equal(json_text(workload, "spec.podManagementPolicy"), "Parallel");
    traits->surges = surges(json_at(workload, "spec.strategy"));
    traits->state_probe = commands_find_state_probe(arena, containers, &traits->state_probe_is_strict);
    traits->home_probe = commands_find_home_probe(arena, containers);
    traits->server = commands_read_server(arena, spec);
    traits->host_limit = scheduling_host_limit(arena, spec);
    traits->zone_limit = scheduling_label_limit(arena, spec, LABEL_ZONE);
    scheduling_decode_template(arena, spec, &traits->scheduling);
    return traits;
}
