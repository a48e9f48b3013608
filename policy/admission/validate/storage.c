/* Checks of where the server keeps its files: that they outlive the pod, and that no other pod has them. */
#include <string.h>

#include "base/memory.h"
#include "policy/admission/validate/parts.h"

static bool is_within(const char *dir, const char *mount_path)
{
    size_t length = strlen(mount_path);
    length -= length && mount_path[length - 1] == '/';
    return strncmp(dir, mount_path, length) == 0 && (!dir[length] || dir[length] == '/');
}

/* Where only a file says what `dir` is, the names must tell. Of two alike, a pod's own volume is likelier. */
static size_t likeness_to_data(const struct folder *folder)
{
    static const char *const elsewhere[] = {"/sys", "/proc", "/dev",     "/etc",    "/usr",
                                            "/run", "/tmp",  "/var/run", "/var/log"};
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++)
        if (is_within(folder->path, elsewhere[i]))
            return 0;
    bool named = strstr(folder->path, "data") || strstr(folder->volume, "data");
    return 4 * named + 2 * (folder->sharing == STORAGE_OF_POD) + (folder->sharing != STORAGE_FLEETING);
}

/* NULL if the data is in the container's own files. */
static const struct folder *find_data(const struct folders *folders, const struct server *server)
{
    const struct folder *best = NULL;
    size_t best_score = 0;
    for (size_t i = 0; i < folders->count; i++) {
        const struct folder *folder = &folders->items[i];
        size_t score = *server->dir != '/'                    ? likeness_to_data(folder)
                       : is_within(server->dir, folder->path) ? strlen(folder->path)
                                                              : 0;
        if (score > best_score && text_equal(folder->container, server->container)) {
            best = folder;
            best_score = score;
        }
    }
    return best;
}

/* Two pods can be on one node, unless they are shard-mates that are kept apart. */
static bool may_meet(const struct standing *a, const struct standing *b)
{
    const char *host = a->workload->sole_host, *other_host = b->workload->sole_host;
    if (*host && *other_host && !text_equal(host, other_host))
        return false;
    bool kept_apart = a->workload->settings.node_spread == SPREAD_REQUIRED;
    for (int i = 0; i < a->count; i++)
        for (int j = a == b ? i + 1 : 0; j < b->count; j++)
            if (!kept_apart || a->positions[i].shard != b->positions[j].shard)
                return true;
    return false;
}

static bool shares(const struct standing *standing, const struct folder *data, const struct standing *other)
{
    const struct folders *folders = &other->workload->folders;
    bool has_it = false;
    for (size_t i = 0; i < folders->count; i++)
        has_it |= text_equal(folders->items[i].place, data->place);
    if (!has_it || data->sharing == STORAGE_OF_NODE)
        return has_it && may_meet(standing, other);
    return standing->count && other->count > (other == standing);
}

static void check_sharing(const struct standing *standing, const struct server *server,
                          const struct folder *data, struct findings *findings)
{
    struct arena *arena = findings->arena;
    /* A variable may give each pod a folder of its own, and a deeper folder each workload. */
    const char *below = *server->dir == '/' ? server->dir + strnlen(server->dir, strlen(data->path)) : "";
    if (data->sharing < STORAGE_OF_NODE || server->dir_may_vary)
        return;
    const char *field = arena_printf(arena, POD_SPEC "volumes[%zu]", data->volume_index);
    const char *where = data->sharing == STORAGE_OF_NODE ? " on one node" : "";
    if (shares(standing, data, standing)) {
        findings_add(
            findings, CHECK_SHARED_STORAGE, field,
            standing->is_stored
                ? "mount it with subPathExpr: $(POD_NAME), and set that variable from metadata.name"
                : "use volumeClaimTemplates; or mount it with subPathExpr: $(POD_NAME), and set that "
                  "variable from metadata.name",
            "pods%s would share %s, and overwrite each other's files", where, data->place);
        return;
    }
    for (size_t i = 0; i < standing->other_count && !below[strspn(below, "/")]; i++) {
        const struct workload *other = standing->others[i].workload;
        if (shares(standing, data, &standing->others[i])) {
            findings_add(findings, CHECK_SHARED_STORAGE, field,
                         "give each workload a volume of its own, or mount it with a subPath of its own",
                         "its pods and those of %s %s%s would share %s, and overwrite each other's files",
                         workload_kind_name(other->kind), other->meta.name, where, data->place);
            return;
        }
    }
}

void validate_storage(const struct standing *standing, const struct server *server, struct findings *findings)
{
    const struct workload *workload = standing->workload;
    const struct folder *data = find_data(&workload->folders, server);
    bool has_templates = workload->kind == WORKLOAD_STATEFULSET;
    if (data && data->sharing != STORAGE_FLEETING)
        check_sharing(standing, server, data, findings);
    else if (!workload->has_claims)
        findings_add(findings, CHECK_NO_PERSISTENCE,
                     has_templates ? "spec.volumeClaimTemplates" : POD_SPEC "volumes",
                     has_templates && standing->is_stored
                         ? "once it is Healthy, " RECREATE " with a persistent volume, and turn appendonly on"
                         : "add a persistent volume and turn appendonly on",
                     "there is no persistence, so %s",
                     findings_wording(findings, "a shard whose pods all stop loses its data",
                                      "the data is lost if all pods stop"));
}
