#include "server/cli/status_view.h"

#include <stdlib.h>

#include "base/clock.h"
#include "policy/model/heartbeat.h"

void lease_watch_update(struct lease_watch *watch, int status, json_object *lease, struct moment now)
{
    watch->status = status;
    if (!lease)
        return;
    const char *holder = json_text(lease, "spec.holderIdentity");
    int64_t renewed_ms = timestamp_parse(json_text(lease, "spec.renewTime"));
    bool same_holder = text_equal(holder, watch->holder);
    if (!same_holder || renewed_ms != watch->renewed_ms) {
        watch->seen_renewing = same_holder && watch->renewed_ms;
        watch->changed_ms = now.steady_ms;
    }
    text_copy(watch->holder, sizeof watch->holder, span_of(holder));
    watch->renewed_ms = renewed_ms;
    watch->duration_ms = (int32_t)json_int(lease, "spec.leaseDurationSeconds", 0) * INT64_C(1000);
}

void heartbeat_watch_update(struct heartbeat_watch *watch, const struct record *record, struct moment now)
{
    if (record->heartbeat_ms == watch->beat_ms)
        return;
    *watch =
        (struct heartbeat_watch){record->heartbeat_ms, now.steady_ms, .seen_beating = watch->beat_ms != 0};
}

/* What one sign of life says of the reconciler. */
struct life {
    const char *stale; /* why it seems to be gone, or NULL */
    bool is_known, provisional;
};

static struct life judge_heartbeat(struct arena *arena, const struct heartbeat_watch *heartbeat,
                                   struct moment now)
{
    int64_t still_ms = now.steady_ms - heartbeat->changed_ms;
    bool stopped = still_ms > HEARTBEAT_STALE_MS ||
                   (!heartbeat->seen_beating && llabs(now.wall_ms - heartbeat->beat_ms) > HEARTBEAT_STALE_MS);
    struct timestamp last = timestamp_format(heartbeat->beat_ms, 0);
    return (struct life){.stale =
                             stopped ? arena_printf(arena, "its last heartbeat was at %s", last.text) : NULL,
                         .is_known = true,
                         .provisional = !heartbeat->seen_beating || still_ms > HEARTBEAT_VOUCHES_MS};
}

static const char *why_not_held(struct arena *arena, const struct record_owner *owner,
                                const struct lease_watch *lease, struct moment now)
{
    const char *name = arena_printf(arena, "Lease %s/%s", owner->lease_namespace, owner->lease_name);
    if (lease->status == 404)
        return arena_printf(arena, "%s does not exist", name);
    if (lease->status != 200)
        return NULL;
    if (!*lease->holder)
        return arena_printf(arena, "nobody holds %s", name);
    bool expired = now.steady_ms - lease->changed_ms > lease->duration_ms ||
                   (!lease->seen_renewing && llabs(now.wall_ms - lease->renewed_ms) > lease->duration_ms);
    return expired ? arena_printf(arena, "%s was last renewed at %s", name,
                                  timestamp_format(lease->renewed_ms, 0).text)
                   : NULL;
}

static struct life judge_life(struct arena *arena, const struct record_owner *owner,
                              const struct lease_watch *lease, const struct heartbeat_watch *heartbeat,
                              struct moment now)
{
    if (!*owner->controller || !*owner->lease_name)
        return (struct life){.stale = "no installation owns it"};
    if (lease->status == 403 && heartbeat->beat_ms)
        return judge_heartbeat(arena, heartbeat, now);
    const char *stale = why_not_held(arena, owner, lease, now);
    if (lease->status == 200)
        return (struct life){stale, .is_known = true, .provisional = *lease->holder && !lease->seen_renewing};
    return (struct life){stale, .provisional = !stale && lease->status != 403};
}

struct view view_judge(struct arena *arena, const struct record *record, const struct lease_watch *lease,
                       const struct heartbeat_watch *heartbeat, struct workload_tally workloads,
                       struct moment now)
{
    struct view view = {.record = record, .doubt = ""};
    if (*record->unreadable) {
        view.freshness = FRESHNESS_UNKNOWN;
        view.doubt = arena_printf(arena, "The record cannot be read: %s.", record->unreadable);
        return view;
    }
    struct life life = judge_life(arena, &record->owner, lease, heartbeat, now);
    view.provisional = life.provisional;
    if (life.stale) {
        view.freshness = FRESHNESS_STALE;
        view.doubt = arena_printf(arena,
                                  "No reconciler is keeping this record fresh: %s. It shows how things last "
                                  "stood, and nothing is being healed.",
                                  life.stale);
    } else if (workloads.generation > record->status.generation ||
               (workloads.complete && workloads.generation != record->status.generation)) {
        view.freshness = FRESHNESS_BEHIND;
        view.doubt = "The workloads have changed, and the record does not show that yet.";
    } else if (!life.is_known) {
        view.freshness = FRESHNESS_UNKNOWN;
        view.doubt =
            arena_printf(arena, "Cannot tell whether a reconciler keeps this record fresh: %s Lease %s/%s.",
                         lease->status == 403 ? "you may not read" : "could not read",
                         record->owner.lease_namespace, record->owner.lease_name);
    }
    return view;
}

bool view_is_healthy(const struct view *view)
{
    return text_equal(view->record->status.phase, "Healthy") &&
           (view->freshness == FRESHNESS_CURRENT || view->freshness == FRESHNESS_UNKNOWN);
}

const char *view_exposure(struct arena *arena, const struct view *view)
{
    const struct status *status = &view->record->status;
    const struct status_loss *loss = NULL;
    for (size_t i = 0; i < status->loss_count && !loss; i++)
        loss = status->losses[i].survives ? NULL : &status->losses[i];
    if (!loss)
        return NULL;
    const struct status_note *exposed = status_find_note(status, "Exposed");
    if (exposed)
        return exposed->message;
    return arena_printf(arena, "It would not survive the loss of %s %s. %s", loss->kind, loss->name,
                        loss->outcome);
}

const char *freshness_name(enum freshness freshness)
{
    static const char *const names[] = {"current", "behind", "stale", "unknown"};
    return names[freshness];
}
