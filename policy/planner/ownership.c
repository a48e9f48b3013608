#include "policy/planner/ownership.h"

bool ownership_is_recorded(const struct record *record, const struct record_owner *self)
{
    return record && text_equal(record->owner.controller, self->controller) &&
           text_equal(record->owner.lease_namespace, self->lease_namespace) &&
           text_equal(record->owner.lease_name, self->lease_name);
}

/* While the workloads disagree, as in the middle of an upgrade, the owner stays. NULL without a live
 * workload. */
static const char *wanted_controller(const struct cluster_objects *objects)
{
    const char *first = NULL;
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (workload->meta.deleting)
            continue;
        if (objects->record && text_equal(workload->settings.controller, objects->record->owner.controller))
            return workload->settings.controller;
        first = first ? first : workload->settings.controller;
    }
    return first;
}

enum ownership ownership_decide(const struct cluster_objects *objects, const struct record_owner *self)
{
    const struct record *record = objects->record;
    const char *wanted = wanted_controller(objects);
    if (!wanted || (record && record->from_later_release))
        return OWNERSHIP_NONE;
    bool ours = ownership_is_recorded(record, self);
    if (!text_equal(wanted, self->controller))
        return ours ? OWNERSHIP_RELEASE : OWNERSHIP_NONE;
    return ours || !record || text_is_empty(record->owner.controller) ? OWNERSHIP_KEEP : OWNERSHIP_AWAIT;
}
