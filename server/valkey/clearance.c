#include "server/valkey/clearance.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "policy/access/endpoint.h"

enum {
    SECRET_MAX_AGE_MS = 5 * 60 * 1000,
    SUSPECT_SECRET_MAX_AGE_MS = 1000
};

struct cached_secret {
    struct cached_secret *next;
    struct arena arena;
    const char *name;
    struct secret secret;
    int64_t read_ms;
};

/* The helper thread has all of this to itself from its start until it is joined, but for `stopping`. */
struct clearances {
    struct directory directory;
    struct cached_secret *secrets; /* newest first; an entry outlives the batch that replaces it */
    struct tls_cache tls;
    struct arena arena;
    struct clearance *batch;
    size_t count;
    const struct clearance *current;
    const char *outage; /* the API server failed in this batch, so it is not asked again */
    int done_fd;
    pthread_t thread;
    atomic_bool stopping;
};

static struct cached_secret *find_secret(struct cached_secret *list, const char *name)
{
    while (list && !text_equal(list->name, name))
        list = list->next;
    return list;
}

static void drop_secrets(struct clearances *clearances, bool all)
{
    for (struct cached_secret **at = &clearances->secrets; *at;) {
        struct cached_secret *entry = *at;
        if (all || find_secret(clearances->secrets, entry->name) != entry ||
            clock_steady_ms() - entry->read_ms > SECRET_MAX_AGE_MS) {
            *at = entry->next;
            arena_free(&entry->arena);
            free(entry);
        } else {
            at = &entry->next;
        }
    }
}

static const struct secret *read_secret(void *context, const char *name)
{
    struct clearances *clearances = context;
    struct cached_secret *entry = find_secret(clearances->secrets, name);
    bool suspect = clearances->current->suspect_secrets || (entry && entry->secret.error);
    if (entry && (!suspect || clock_steady_ms() - entry->read_ms < SUSPECT_SECRET_MAX_AGE_MS))
        return &entry->secret;

    entry = memory_alloc(sizeof *entry);
    entry->name = arena_strdup(&entry->arena, name);
    clearances->directory.read_secret(clearances->directory.context, &entry->arena,
                                      clearances->current->namespace, name, &entry->secret);
    entry->read_ms = clock_steady_ms();
    entry->next = clearances->secrets;
    clearances->secrets = entry;
    return &entry->secret;
}

static void release_context(void *context)
{
    SSL_CTX_free(context);
}

static bool fetch_credentials(struct clearances *clearances, struct arena *scratch, const struct pod *pod,
                              struct clearance *request)
{
    struct arena *arena = &clearances->arena;
    struct endpoint endpoint;
    if (!endpoint_find(arena, &pod->spec, &request->settings, &endpoint, &request->refusal))
        return false;
    const struct credential_search search = {arena,       &pod->spec, endpoint.container, &request->settings,
                                             read_secret, clearances};
    if (!password_find(&search, &request->password, &request->no_password) &&
        (*request->settings.auth_secret || *request->settings.auth_user)) {
        request->refusal = request->no_password;
        return false;
    }
    if (request->password.other) /* it may point into the pod */
        request->password.other = arena_strdup(arena, request->password.other);
    if (request->kind != CLEARANCE_LOGIN)
        return true;

    struct tls_material material;
    struct fault fault;
    if (!tls_material_find(&search, &material, &fault))
        return fault_set(arena, &request->refusal, fault.problem, "%s", fault.reason);
    if (!material.secret)
        return true;
    request->tls =
        tls_context(&clearances->tls, scratch, &material, request->settings.tls_server_name, &fault);
    arena_defer(arena, release_context, request->tls);
    return request->tls || fault_set(arena, &request->refusal, fault.problem, "%s", fault.reason);
}

static bool clear(struct clearances *clearances, struct arena *scratch, struct clearance *request)
{
    const struct directory *directory = &clearances->directory;
    struct arena *arena = &clearances->arena;
    if (request->kind == CLEARANCE_HEARTBEAT) {
        request->history.heartbeat = directory->heartbeat(directory->context, request->node);
        return true;
    }
    struct identity_facts facts = {0};
    struct error error;
    if (!clearances->outage &&
        !directory->look_up(directory->context, scratch, request->namespace, request->name, &facts, &error))
        clearances->outage = arena_strdup(arena, error.text);
    if (clearances->outage)
        return fault_set(arena, &request->refusal, "", "not logged in: the pod cannot be checked (%s)",
                         clearances->outage);
    if (request->history.went_silent)
        facts.heartbeat = directory->heartbeat(directory->context, request->node);
    const char *doubt = request->kind == CLEARANCE_LOGIN
                            ? identity_doubt(scratch, &request->claim, &facts, &request->history)
                            : identity_doubt_pod(scratch, &request->claim, facts.pod);
    if (doubt)
        return fault_set(arena, &request->refusal, "", "not logged in: %s", doubt);
    return fetch_credentials(clearances, scratch, facts.pod, request);
}

static void *run_batch(void *argument)
{
    struct clearances *clearances = argument;
    drop_secrets(clearances, false);
    for (size_t i = 0; i < clearances->count && !clearances->stopping; i++) {
        struct arena scratch = {0};
        clearances->current = &clearances->batch[i];
        (void)clear(clearances, &scratch, &clearances->batch[i]);
        arena_free(&scratch);
    }
    (void)eventfd_write(clearances->done_fd, 1);
    return NULL;
}

struct clearances *clearances_new(const struct directory *directory)
{
    struct clearances *clearances = memory_alloc(sizeof *clearances);
    clearances->directory = *directory;
    clearances->done_fd = -1;
    return clearances;
}

void clearances_free(struct clearances *clearances)
{
    struct arena arena = {0};
    struct clearance *answers;
    clearances->stopping = true;
    if (clearances->done_fd >= 0)
        (void)clearances_collect(clearances, &arena, &answers);
    arena_free(&arena);
    arena_free(&clearances->arena);
    drop_secrets(clearances, true);
    tls_cache_free(&clearances->tls);
    free(clearances);
}

void clearances_add(struct clearances *clearances, const struct clearance *request)
{
    struct arena *arena = &clearances->arena;
    struct clearance *copy = ARENA_PUSH(arena, clearances->batch, clearances->count);
    *copy = *request;
    const char **texts[] = {&copy->namespace,
                            &copy->name,
                            &copy->node,
                            &copy->claim.uid,
                            &copy->claim.ip,
                            &copy->claim.container,
                            &copy->settings.container,
                            &copy->settings.auth_secret,
                            &copy->settings.auth_user,
                            &copy->settings.tls_secret,
                            &copy->settings.tls_server_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
}

void clearances_start(struct clearances *clearances)
{
    if (clearances->count == 0)
        return;
    clearances->outage = NULL;
    clearances->done_fd = eventfd(0, EFD_CLOEXEC);
    if (clearances->done_fd < 0 || pthread_create(&clearances->thread, NULL, run_batch, clearances) != 0)
        memory_exhausted();
}

int clearances_fd(const struct clearances *clearances)
{
    return clearances->done_fd;
}

size_t clearances_collect(struct clearances *clearances, struct arena *arena, struct clearance **answers)
{
    pthread_join(clearances->thread, NULL);
    close(clearances->done_fd);
    clearances->done_fd = -1;
    arena_adopt(arena, &clearances->arena);
    size_t count = clearances->count;
    *answers = clearances->batch;
    clearances->batch = NULL;
    clearances->count = 0;
    return count;
}
