#include "server/kube/lease.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/kube/watch.h"

enum {
    CALL_TIMEOUT_MS = 3000,
    RETRY_MS = 500,
    HEAD_START_MS = 3000,
    MAX_LEASE = 1 << 20
};

struct lease {
    struct kube *kube;
    struct worker worker;
    struct watch *watch;
    _Atomic int64_t trusted_until_ms, unbroken_since_ms;
    atomic_bool ours_last, abstaining;

    struct arena arena;
    const char *name, *collection, *path, *own_prefix, *identity;

    /* The Lease as last read or written; NULL if it is to be read again. */
    struct arena seen_arena;
    json_object *seen;
    struct resource_version seen_version;
    int64_t expires_ms; /* when another holder's claim ends, unless the Lease changes */
    bool has_observed, was_held, failing;
};

bool lease_is_held(struct lease *lease)
{
    return !lease->abstaining && clock_steady_ms() < lease->trusted_until_ms;
}

static bool has_missed_a_renewal(struct lease *lease)
{
    int64_t renewed_ms = lease->trusted_until_ms - LEASE_TRUST_MS;
    return clock_steady_ms() - renewed_ms > LEASE_MISSED_MS;
}

int64_t lease_unbroken_ms(struct lease *lease)
{
    return has_missed_a_renewal(lease) ? 0 : clock_steady_ms() - lease->unbroken_since_ms;
}

bool lease_was_ours_last(struct lease *lease)
{
    return lease->ours_last;
}

void lease_abstain(struct lease *lease, bool abstaining)
{
    if (atomic_exchange(&lease->abstaining, abstaining) != abstaining)
        worker_wake(&lease->worker);
}

static const char *holder_of(json_object *object)
{
    const char *holder = json_text(object, "spec.holderIdentity");
    return holder ? holder : "";
}

static bool call(struct lease *lease, enum kube_verb verb, const char *body, struct kube_answer *answer)
{
    struct kube_call request = {verb, verb == KUBE_CREATE ? lease->collection : lease->path, body, NULL,
                                CALL_TIMEOUT_MS};
    arena_free(&lease->seen_arena);
    bool answered = kube_call(lease->kube, &lease->seen_arena, &request, answer);
    lease->seen = answer->object;
    return answered;
}

/* How long a Lease that we see for the first time has surely gone without renewal. The holder's clock and
 * ours may disagree, so the API server's must say so too: it stamps each write, and each answer. */
static int64_t proven_age_ms(json_object *object, int64_t server_now_ms)
{
    json_object *writes = json_at(object, "metadata.managedFields");
    int64_t written_ms = 0;
    for (size_t i = 0; i < json_count(writes); i++) {
        int64_t time_ms = timestamp_parse(json_text(json_item(writes, i), "time"));
        written_ms = time_ms > written_ms ? time_ms : written_ms;
    }
    int64_t by_server = written_ms ? server_now_ms - written_ms - 1000 : 0;
    int64_t by_holder = clock_wall_ms() - timestamp_parse(json_text(object, "spec.renewTime"));
    int64_t age_ms = by_server < by_holder ? by_server : by_holder;
    return age_ms > 0 ? age_ms : 0;
}

/* A kubelet never runs two of a container at once, so an earlier holder in our own pod has ended. A host name
 * would not do: on the host's network it is the node's, which other pods share. */
static bool is_our_predecessor(const struct lease *lease, const char *holder)
{
    return getpid() == 1 && !text_is_empty(getenv("POD_NAME")) && text_starts_with(holder, lease->own_prefix);
}

static void observe(struct lease *lease, int64_t server_now_ms)
{
    const char *version = json_text(lease->seen, "metadata.resourceVersion"),
               *holder = holder_of(lease->seen);
    if (lease->has_observed && text_equal(version, lease->seen_version.text))
        return;
    int64_t duration_ms = (int32_t)json_int(lease->seen, "spec.leaseDurationSeconds", 0) * INT64_C(1000);
    int64_t age_ms = lease->has_observed ? 0 : proven_age_ms(lease->seen, server_now_ms);
    bool open = !*holder || text_equal(holder, lease->identity) || is_our_predecessor(lease, holder);
    lease->expires_ms = open ? 0
                             : clock_steady_ms() - age_ms +
                                   (duration_ms > LEASE_DURATION_MS ? duration_ms : LEASE_DURATION_MS);
    text_copy(lease->seen_version.text, sizeof lease->seen_version.text, span_of(version));
    lease->has_observed = true;
}

/* Writes over what was seen, by compare-and-swap. */
static bool write_holder(struct lease *lease, const char *holder, struct kube_answer *answer)
{
    json_object *seen = lease->seen;
    bool same = text_equal(holder_of(seen), holder);
    struct timestamp now = timestamp_format(clock_wall_ms(), 6);
    struct buf body = BUF_INIT(MAX_LEASE);
    json_open_object(&body, NULL);
    if (seen) {
        json_put_raw(&body, "metadata", json_object_to_json_string(json_member(seen, "metadata")));
    } else {
        json_open_object(&body, "metadata");
        json_put_text(&body, "name", lease->name);
        json_close_object(&body);
    }
    json_open_object(&body, "spec");
    json_put_text(&body, "holderIdentity", holder);
    json_put_int(&body, "leaseDurationSeconds", LEASE_DURATION_MS / 1000);
    json_put_text(&body, "acquireTime", same ? json_text(seen, "spec.acquireTime") : now.text);
    json_put_text(&body, "renewTime", now.text);
    json_put_int(&body, "leaseTransitions",
                 (int32_t)json_int(seen, "spec.leaseTransitions", 0) + (int64_t)(seen && !same && *holder));
    json_close_object(&body);
    json_close_object(&body);
    bool written = call(lease, seen ? KUBE_UPDATE : KUBE_CREATE, buf_text(&body), answer);
    buf_free(&body);
    return written;
}

static bool is_ours(const struct lease *lease)
{
    return text_equal(holder_of(lease->seen), lease->identity);
}

/* What keeps us from the API server may keep the holder away too, and it still has its connections to Valkey.
 * So it gets the first try afterwards. Returns false. */
static bool give_holder_time(struct lease *lease)
{
    int64_t until_ms = clock_steady_ms() + HEAD_START_MS;
    if (lease->expires_ms && lease->expires_ms < until_ms)
        lease->expires_ms = until_ms;
    return false;
}

/* Takes or renews the Lease if it may. False on a failure. */
static bool contend(struct lease *lease, struct kube_answer *answer)
{
    if (!is_ours(lease)) {
        /* A Lease that was deleted under another holder stays theirs until their claim would have ended. */
        if (call(lease, KUBE_GET, NULL, answer))
            observe(lease, answer->date_ms);
        else if (!answer->not_found)
            return give_holder_time(lease);
        if (lease->seen && !is_ours(lease)) {
            lease->trusted_until_ms = 0;
            lease->ours_last = false;
        }
        if (clock_steady_ms() < lease->expires_ms)
            return true;
    }
    int64_t sent_ms = clock_steady_ms();
    if (!write_holder(lease, lease->identity, answer))
        return false;
    observe(lease, answer->date_ms);
    if (has_missed_a_renewal(lease))
        lease->unbroken_since_ms = clock_steady_ms();
    lease->trusted_until_ms = sent_ms + LEASE_TRUST_MS;
    lease->ours_last = true;
    return true;
}

/* Returns how long to sleep. */
static int64_t take_turn(struct lease *lease)
{
    struct kube_answer answer;
    bool sound = contend(lease, &answer);
    /* Someone else wrote or deleted it: learn at once whether it is still ours. */
    if (!sound && (answer.status == 409 || answer.not_found))
        sound = contend(lease, &answer);
    if (!sound && !lease->failing)
        log_warn("lease", "cannot keep the Lease %s: %s", lease->name, answer.error.text);
    lease->failing = !sound;

    bool held = lease_is_held(lease);
    if (held && !lease->was_held)
        log_info("lease", "leading, as %s", lease->identity);
    if (!held && lease->was_held)
        log_warn("lease", "no longer leading");
    lease->was_held = held;
    int64_t left_ms = lease->expires_ms - clock_steady_ms();
    return !sound ? RETRY_MS : !held && left_ms < LEASE_RENEW_MS ? left_ms : LEASE_RENEW_MS;
}

static void release(struct lease *lease)
{
    struct kube_answer answer;
    lease->trusted_until_ms = 0;
    lease->was_held = false;
    if (atomic_exchange(&lease->ours_last, false) && call(lease, KUBE_GET, NULL, &answer) && is_ours(lease) &&
        write_holder(lease, "", &answer))
        log_info("lease", "gave the Lease up");
}

static void *run(void *context)
{
    struct lease *lease = context;
    kube_use_lane(KUBE_LANE_LEASE);
    for (int64_t sleep_ms = 0; worker_sleep(&lease->worker, sleep_ms);) {
        if (lease->abstaining)
            release(lease);
        sleep_ms = lease->abstaining ? LEASE_RENEW_MS : take_turn(lease);
    }
    release(lease);
    return NULL;
}

/* The watch only saves time: it wakes a standby when the Lease is given up, and a holder when it is taken. */
static void on_changed(void *context, const struct watch_item *item, bool deleted)
{
    static const struct json_shape shape[] = {{"spec", NULL}, {0}};
    struct lease *lease = context;
    struct arena arena = {0};
    struct error error;
    const char *holder = deleted ? "" : holder_of(json_parse(&arena, item->text, shape, &error));
    if (!*holder || (lease_is_held(lease) && !text_equal(holder, lease->identity)))
        worker_wake(&lease->worker);
    arena_free(&arena);
}

struct lease *lease_start(struct kube *kube, const char *namespace, const char *name)
{
    struct lease *lease = memory_alloc(sizeof *lease);
    struct arena *arena = &lease->arena;
    char host[256] = "";
    uint64_t suffix;
    gethostname(host, sizeof host - 1);
    if (getrandom(&suffix, sizeof suffix, 0) != sizeof suffix)
        suffix = (uint64_t)clock_wall_ms() << 22 | (uint64_t)getpid();
    lease->kube = kube;
    lease->name = arena_strdup(arena, name);
    const char *pod = getenv("POD_NAME");
    lease->own_prefix = arena_printf(arena, "%s_", text_is_empty(pod) ? host : pod);
    lease->identity = arena_printf(arena, "%s%016" PRIx64, lease->own_prefix, suffix);
    lease->collection = arena_printf(arena, "/apis/coordination.k8s.io/v1/namespaces/%s/leases",
                                     kube_escape(arena, namespace));
    lease->path = arena_printf(arena, "%s/%s", lease->collection, kube_escape(arena, name));
    const char *watched = kube_with_query(arena, lease->collection, "fieldSelector",
                                          arena_printf(arena, "metadata.name=%s", name));
    worker_start(&lease->worker, run, lease);
    lease->watch =
        watch_start(kube, watched, &(struct watch_handler){.changed = on_changed, .context = lease});
    return lease;
}

void lease_resign(struct lease *lease)
{
    if (!lease->watch)
        return;
    watch_stop(lease->watch);
    lease->watch = NULL;
    worker_stop(&lease->worker);
}

void lease_stop(struct lease *lease)
{
    lease_resign(lease);
    arena_free(&lease->seen_arena);
    arena_free(&lease->arena);
    free(lease);
}
