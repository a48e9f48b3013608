/* Finds the server in a template, and checks its version. */
#include <string.h>

#include "base/memory.h"
#include "policy/access/endpoint.h"
#include "policy/admission/validate/parts.h"

enum {
    FIRST_REDIS_IMAGE = 2, /* a lower tag is somebody's own numbering */
    OLDEST_REDIS = 7,
    REVIEW_BUDGET = 128 * 1024 /* many reviews run at once */
};

struct server validate_find_server(struct arena *arena, const struct workload *workload,
                                   const struct traits *traits)
{
    const struct container *container = endpoint_container(traits->spec, workload->settings.container);
    if (!container)
        return (struct server){.container = "", .image = "", .dir = ""};
    struct reading spec_alone = {.arena = arena,
                                 .spec = traits->spec,
                                 .pod_name = UNKNOWN_TEXT,
                                 .spent = READING_BUDGET - REVIEW_BUDGET};
    const char *directory = startup_mentioned(&spec_alone, container, "--dir");
    return (struct server){container->name, container->image, directory,
                           !reading_is_known(directory) || strchr(directory, '$'),
                           (size_t)(container - traits->spec->containers)};
}

/* The images whose tag is the version of Redis. Valkey began at 7.2, so none of its tags is too old. */
static bool is_redis(struct span name)
{
    static const char *const names[] = {"redis", "redis-cluster", "redis-server", "redis-stack",
                                        "redis-stack-server"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (span_is(name, names[i]))
            return true;
    return false;
}

void validate_version(const struct server *server, struct findings *findings)
{
    struct span image = span_of(server->image), tag = span_cut(&image, '@');
    while (memchr(tag.at, '/', tag.length))
        (void)span_cut(&tag, '/');
    if (!is_redis(span_cut(&tag, ':')))
        return;
    (void)span_skip(&tag, "v");
    struct span version = span_cut(&tag, '-'), rest = version;
    int64_t major;
    if (span_to_int(span_cut(&rest, '.'), FIRST_REDIS_IMAGE, OLDEST_REDIS - 1, &major))
        findings_add(findings, CHECK_OLD_SERVER,
                     arena_printf(findings->arena, POD_SPEC "containers[%zu].image", server->index),
                     "use Valkey, or Redis 7.0 or later",
                     "its tag names Redis %.*s, and shardwarden cannot manage a server older than Redis 7.0",
                     SPAN_ARGS(version));
}
