#include "policy/access/credentials.h"

#include "policy/startup/files.h"

static bool containers_refer_to(const struct container *containers, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < containers[i].env_count; j++)
            if (containers[i].env[j].from_secret && text_equal(containers[i].env[j].source_name, name))
                return true;
        for (size_t j = 0; j < containers[i].env_source_count; j++)
            if (containers[i].env_sources[j].is_secret && text_equal(containers[i].env_sources[j].name, name))
                return true;
    }
    return false;
}

static bool refers_to_secret(const struct pod_spec *spec, const char *name)
{
    if (text_is_empty(name))
        return false;
    for (size_t i = 0; i < spec->volume_count; i++)
        if (spec->volumes[i].is_secret && text_equal(spec->volumes[i].source_name, name))
            return true;
    return containers_refer_to(spec->containers, spec->container_count, name) ||
           containers_refer_to(spec->init_containers, spec->init_container_count, name);
}

void credentials_note_error(struct arena *arena, enum source_kind kind, const char *name,
                            const struct source *source, struct fault *fault)
{
    if (source->error && !source->not_given)
        fault_set(arena, fault, source->passing ? "" : FAULT_SECRET_UNREADABLE,
                  "%s %s cannot be read (%s); it must exist, and shardwarden needs `get` on it",
                  source_kind_name(kind), name, source->error);
}

const struct source *credentials_read(const struct credential_search *search, const char *name,
                                      struct fault *fault)
{
    struct reading *reading = search->reading;
    if (!refers_to_secret(reading->spec, name)) {
        fault_set(
            reading->arena, fault, FAULT_SECRET_NOT_REFERENCED,
            "the pod does not refer to Secret %s, so shardwarden will not read it; add it to the pod as "
            "a volume or an env var, or name a Secret that the pod uses",
            name);
        return NULL;
    }
    const struct source *secret = reading_source(reading, SOURCE_SECRET, name);
    credentials_note_error(reading->arena, SOURCE_SECRET, name, secret, fault);
    return secret;
}

struct secret_files credentials_files(const struct credential_search *search,
                                      const struct container *container, struct fault *fault)
{
    struct reading *reading = search->reading;
    struct secret_files files = {0};
    for (size_t i = 0; i < container->mount_count; i++) {
        const struct mount *mount = &container->mounts[i];
        for (size_t j = 0; j < reading->spec->volume_count && reading_spend(reading, 1); j++) {
            const struct volume *volume = &reading->spec->volumes[j];
            if (!volume->is_secret || !text_equal(volume->name, mount->volume))
                continue;
            const struct source *secret = credentials_read(search, volume->source_name, fault);
            files.not_given = secret && secret->not_given ? volume->source_name : files.not_given;
            for (size_t k = 0;
                 secret && k < secret->data.count && reading_spend(reading, volume->items.count); k++) {
                const struct pair *item = &secret->data.items[k];
                const char *at = files_path_of_key(reading, mount, volume, item->key);
                if (at)
                    *ARENA_PUSH(reading->arena, files.items, files.count) =
                        (struct secret_file){at, volume->source_name, item->key, item->value};
            }
        }
    }
    return files;
}
