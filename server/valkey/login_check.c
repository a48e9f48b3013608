#include "server/valkey/login_check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    SOURCE_MAX_AGE_MS = 5 * 60 * 1000,
    SUSPECT_SOURCE_MAX_AGE_MS = 1000,
    MAX_CACHED_BYTES = 1024 * 1024
};

struct cached_source {
    struct cached_source *next;
    struct arena arena;
    const char *name;
    enum source_kind kind;
    struct source source;
    int64_t read_ms;
};

/* The helper thread has all of this to itself from its start until it is joined, but for `stopping`. */
struct login_checks {
    struct directory directory;
    struct cached_source *sources; /* newest first; an entry outlives the batch that replaces it */
    struct tls_cache tls;
    struct arena arena;
    struct login_check *batch;
    size_t count;
    const struct login_check *current;
    const char *outage; /* the API server failed in this batch, so it is not asked again */
    int done_fd;
    pthread_t thread;
    atomic_bool stopping;
};

static struct cached_source *find_source(struct cached_source *list, enum source_kind kind, const char *name)
{
    while (list && (list->kind != kind || !text_equal(list->name, name)))
        list = list->next;
    return list;
}

static void drop_sources(struct login_checks *login_checks, bool all)
{
    for (struct cached_source **at = &login_checks->sources; *at;) {
        struct cached_source *entry = *at;
        if (all || find_source(login_checks->sources, entry->kind, entry->name) != entry ||
            clock_steady_ms() - entry->read_ms > SOURCE_MAX_AGE_MS) {
            *at = entry->next;
            arena_free(&entry->arena);
            free(entry);
        } else {
            at = &entry->next;
        }
    }
}

static size_t cached_size(const struct login_checks *login_checks)
{
    size_t size = 0;
    for (const struct cached_source *entry = login_checks->sources; entry; entry = entry->next)
        size += source_size(&entry->source);
    return size;
}

static const struct source *read_source(void *context, enum source_kind kind, const char *name)
{
    struct login_checks *login_checks = context;
    struct cached_source *entry = find_source(login_checks->sources, kind, name);
    bool suspect = login_checks->current->suspect_secrets || (entry && entry->source.error);
    if (entry && (!suspect || clock_steady_ms() - entry->read_ms < SUSPECT_SOURCE_MAX_AGE_MS))
        return &entry->source;

    entry = memory_alloc(sizeof *entry);
    entry->kind = kind;
    entry->name = arena_strdup(&entry->arena, name);
    login_checks->directory.read_source(login_checks->directory.context, &entry->arena,
                                        login_checks->current->namespace, kind, name, &entry->source);
    entry->read_ms = clock_steady_ms();
    entry->next = login_checks->sources;
    login_checks->sources = entry;
    return &entry->source;
}

static void release_context(void *context)
{
    SSL_CTX_free(context);
}

static void keep_fault(struct arena *arena, struct fault *kept, const struct fault *fault)
{
    if (fault->reason)
        fault_set(arena, kept, fault->problem, "%s", fault->reason);
}

/* A reading can be large, so only its results outlive `scratch`. */
static bool fetch_access(struct login_checks *login_checks, struct arena *scratch, const struct pod *pod,
                         struct login_check *request)
{
    struct arena *arena = &login_checks->arena;
    struct access access;
    struct fault fault = {0};
    bool found = access_find(scratch, pod, &request->settings, (struct sources){read_source, login_checks},
                             &access, &fault);
    request->port = access.port;
    request->password = password_copy(arena, &access.password);
    keep_fault(arena, &request->no_password, &access.no_password);
    if (found && request->kind == LOGIN_CHECK_LOGIN && access.tls.secret) {
        request->tls =
            tls_context(&login_checks->tls, scratch, &access.tls, request->settings.tls_server_name, &fault);
        arena_defer(arena, release_context, request->tls);
        found = request->tls != NULL;
    }
    if (!found)
        keep_fault(arena, &request->refusal, &fault);
    return found;
}

static bool clear(struct login_checks *login_checks, struct arena *scratch, struct login_check *request)
{
    const struct directory *directory = &login_checks->directory;
    struct arena *arena = &login_checks->arena;
    if (request->kind == LOGIN_CHECK_HEARTBEAT) {
        request->history.heartbeat = directory->heartbeat(directory->context, request->node);
        return true;
    }
    struct identity_facts facts = {0};
    struct error error;
    if (!login_checks->outage &&
        !directory->look_up(directory->context, scratch, request->namespace, request->name, &facts, &error))
        login_checks->outage = arena_strdup(arena, error.text);
    if (login_checks->outage)
        return fault_set(arena, &request->refusal, "", "not logged in: the pod cannot be checked (%s)",
                         login_checks->outage);
    if (request->kind == LOGIN_CHECK_PORT) /* nothing is sent on its word */
        return facts.pod && fetch_access(login_checks, scratch, facts.pod, request);
    if (request->history.went_silent)
        facts.heartbeat = directory->heartbeat(directory->context, request->node);
    const char *doubt = request->kind == LOGIN_CHECK_LOGIN
                            ? identity_doubt(scratch, &request->claim, &facts, &request->history)
                            : identity_doubt_pod(scratch, &request->claim, facts.pod);
    if (doubt)
        return fault_set(arena, &request->refusal, "", "not logged in: %s", doubt);
    return fetch_access(login_checks, scratch, facts.pod, request);
}

static void *run_batch(void *argument)
{
    struct login_checks *login_checks = argument;
    drop_sources(login_checks, false);
    for (size_t i = 0; i < login_checks->count && !login_checks->stopping; i++) {
        struct arena scratch = {0};
        login_checks->current = &login_checks->batch[i];
        (void)clear(login_checks, &scratch, &login_checks->batch[i]);
        arena_free(&scratch);
        if (cached_size(login_checks) > MAX_CACHED_BYTES)
            drop_sources(login_checks, true);
    }
    (void)eventfd_write(login_checks->done_fd, 1);
    return NULL;
}

struct login_checks *login_checks_new(const struct directory *directory)
{
    struct login_checks *login_checks = memory_alloc(sizeof *login_checks);
    login_checks->directory = *directory;
    login_checks->done_fd = -1;
    return login_checks;
}

void login_checks_free(struct login_checks *login_checks)
{
    struct arena arena = {0};
    struct login_check *answers;
    login_checks->stopping = true;
    if (login_checks->done_fd >= 0)
        (void)login_checks_collect(login_checks, &arena, &answers);
    arena_free(&arena);
    arena_free(&login_checks->arena);
    drop_sources(login_checks, true);
    tls_cache_free(&login_checks->tls);
    free(login_checks);
}

void login_checks_add(struct login_checks *login_checks, const struct login_check *request)
{
    struct arena *arena = &login_checks->arena;
    struct login_check *copy = ARENA_PUSH(arena, login_checks->batch, login_checks->count);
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

void login_checks_start(struct login_checks *login_checks)
{
    if (login_checks->count == 0)
        return;
    login_checks->outage = NULL;
    login_checks->done_fd = eventfd(0, EFD_CLOEXEC);
    if (login_checks->done_fd < 0 ||
        pthread_create(&login_checks->thread, NULL, run_batch, login_checks) != 0)
        memory_exhausted();
}

int login_checks_fd(const struct login_checks *login_checks)
{
    return login_checks->done_fd;
}

size_t login_checks_collect(struct login_checks *login_checks, struct arena *arena,
                            struct login_check **answers)
{
    pthread_join(login_checks->thread, NULL);
    close(login_checks->done_fd);
    login_checks->done_fd = -1;
    arena_adopt(arena, &login_checks->arena);
    size_t count = login_checks->count;
    *answers = login_checks->batch;
    login_checks->batch = NULL;
    login_checks->count = 0;
    return count;
}
