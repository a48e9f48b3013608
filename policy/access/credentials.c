#include "policy/access/credentials.h"

#include "policy/access/spec.h"

const struct secret *credentials_read(const struct credential_search *search, const char *name,
                                      struct fault *fault)
{
    if (!spec_refers_to_secret(search->spec, name)) {
        fault_set(
            search->arena, fault, FAULT_SECRET_NOT_REFERENCED,
            "the pod does not refer to Secret %s, so shardwarden will not read it; add it to the pod as "
            "a volume or an env var, or name a Secret that the pod uses",
            name);
        return NULL;
    }
    const struct secret *secret = search->read(search->context, name);
    if (!secret->error)
        return secret;
    fault_set(search->arena, fault, secret->passing ? "" : FAULT_SECRET_UNREADABLE,
              "Secret %s cannot be read (%s); it must exist, and shardwarden needs `get` on it", name,
              secret->error);
    return NULL;
}

size_t credentials_files(const struct credential_search *search, const struct container *container,
                         const char *path, struct secret_file **files, struct fault *fault)
{
    size_t count = 0;
    *files = NULL;
    for (size_t i = 0; i < container->mount_count; i++) {
        const struct mount *mount = &container->mounts[i];
        if (path && !text_starts_with(path, mount->path))
            continue;
        for (size_t j = 0; j < search->spec->volume_count; j++) {
            const struct volume *volume = &search->spec->volumes[j];
            if (!text_equal(volume->name, mount->volume) || text_is_empty(volume->secret_name))
                continue;
            const struct secret *secret = credentials_read(search, volume->secret_name, fault);
            for (size_t k = 0; secret && k < secret->data.count; k++) {
                const struct pair *item = &secret->data.items[k];
                const char *at = spec_file_path(search->arena, mount, volume, item->key);
                if (at)
                    *ARENA_PUSH(search->arena, *files, count) =
                        (struct secret_file){at, volume->secret_name, item->key, item->value};
            }
        }
    }
    return count;
}
