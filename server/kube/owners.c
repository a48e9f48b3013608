#include "server/kube/owners.h"

#include "base/json_write.h"

const char *owners_text(struct arena *arena, const struct cluster_objects *objects)
{
    struct buf *out = buf_new(arena, (size_t)RECORD_MAX_BYTES);
    json_open_array(out, NULL);
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (workload->meta.deleting || workload->stand_in)
            continue;
        json_open_object(out, NULL);
        json_put_text(out, "apiVersion", "apps/v1");
        json_put_text(out, "kind", workload_kind_name(workload->kind));
        json_put_text(out, "name", workload->meta.name);
        json_put_text(out, "uid", workload->meta.uid);
        json_close_object(out);
    }
    json_close_array(out);
    return buf_text(out);
}
