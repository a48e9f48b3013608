#include "server/tls/files.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/runtime/worker.h"

/* Comparing contents works where inotify and modification times do not: a kubelet swaps a symbolic link. */
enum {
    POLL_MS = 500,
    MAX_FILE = 1 << 20
};

struct tls_files {
    struct identity *identity;
    struct tls_paths paths;
    struct worker worker;
};

static bool load_pair(struct tls_files *files, struct arena *arena, struct error *error)
{
    const struct tls_paths *paths = &files->paths;
    struct span certificate, key;
    if (!paths->certificate)
        return true;
    if (!file_read(arena, paths->certificate, MAX_FILE, &certificate, error) ||
        !file_read(arena, paths->key, MAX_FILE, &key, error))
        return false;
    return identity_set_pair(files->identity, &(struct keypair){certificate.at, key.at}, error) ||
           error_wrap(error, "%s and %s", paths->certificate, paths->key);
}

static bool load_client_ca(struct tls_files *files, struct arena *arena, struct error *error)
{
    const char *path = files->paths.client_ca;
    struct span bundle;
    return !path ||
           (file_read(arena, path, MAX_FILE, &bundle, error) &&
            (identity_set_client_ca(files->identity, bundle.at, error) || error_wrap(error, "%s", path)));
}

static bool load(struct tls_files *files, struct error *error)
{
    struct arena arena = {0};
    bool loaded = load_pair(files, &arena, error);
    loaded &= load_client_ca(files, &arena, error);
    arena_free(&arena);
    return loaded;
}

static void *run(void *context)
{
    struct tls_files *files = context;
    for (struct error reported = {0}; worker_sleep(&files->worker, POLL_MS);) {
        struct error error = {0};
        if (!load(files, &error) && !text_equal(error.text, reported.text))
            log_warn("certificates", "keeping what is in use: %s", error.text);
        reported = error;
    }
    return NULL;
}

struct tls_files *tls_files_start(struct identity *identity, const struct tls_paths *paths,
                                  struct error *error)
{
    struct tls_files *files = memory_alloc(sizeof *files);
    files->identity = identity;
    files->paths = *paths;
    if (!load(files, error)) {
        free(files);
        return NULL;
    }
    worker_start(&files->worker, run, files);
    return files;
}

void tls_files_stop(struct tls_files *files)
{
    worker_stop(&files->worker);
    free(files);
}
