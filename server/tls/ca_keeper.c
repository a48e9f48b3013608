#include "server/tls/ca_keeper.h"

#include <stdlib.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/kube/watch.h"
#include "server/runtime/metrics.h"
#include "server/tls/secret.h"

#define CONFIGURATIONS "/apis/admissionregistration.k8s.io/v1/"

enum {
    LONGEST_PAUSE_MS = 10000,
    LOOKS_PER_LIFETIME = 30,
    RETRY_MS = 1000,
    CONFLICT_RETRY_MS = 50,
    SETTLE_MS = 1000, /* for every API server to load a bundle that one of them has stored */
    MAX_PATCH = 4 << 20
};

static const char *const resources[] = {"mutatingwebhookconfigurations", "validatingwebhookconfigurations"};

struct ca_keeper {
    struct kube *kube;
    struct identity *identity;
    struct ca_keeper_options options;
    struct arena arena;
    const char *secret_name, *names[5];
    struct worker worker;
    struct watch *watches[COUNT_OF(resources)];
    atomic_bool has_published;

    char *published; /* the bundle that both configurations held at the last look, or NULL */
    int64_t published_since_ms;
};

/* One look at everything. */
struct round {
    struct ca_keeper *keeper;
    struct arena arena;
    json_object *configurations[COUNT_OF(resources)];
    struct ca_secret secret;
    struct kube_answer answer;
};

static const struct json_shape hook_shape[] = {{"clientConfig", NULL}, {0}};
static const struct json_shape version_shape[] = {{"resourceVersion", NULL}, {0}};
static const struct json_shape configuration_shape[] = {
    {"metadata", version_shape}, {"webhooks", hook_shape}, {0}};

static bool call_configuration(struct round *round, size_t index, enum kube_verb verb, const char *body)
{
    const char *name = round->keeper->options.webhook_config;
    struct kube_call call = {
        .verb = verb,
        .path = arena_printf(&round->arena, CONFIGURATIONS "%s/%s", resources[index],
                             kube_escape(&round->arena, name)),
        .body = body,
        .shape = configuration_shape,
    };
    return kube_call(round->keeper->kube, &round->arena, &call, &round->answer) ||
           error_wrap(&round->answer.error, "cannot publish caBundle");
}

/* The configurations come first. A replica writes the Secret before it publishes, so our Secret is then at
 * least as new as any bundle that we replace. */
static bool read_all(struct round *round)
{
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        if (!call_configuration(round, i, KUBE_GET, NULL))
            return false;
        round->configurations[i] = round->answer.object;
    }
    return ca_secret_read(round->keeper->kube, &round->arena, &round->secret, &round->answer);
}

static bool calls_us(const struct ca_keeper *keeper, json_object *hook)
{
    json_object *service = json_at(hook, "clientConfig.service");
    return !service || (text_equal(json_text(service, "name"), keeper->options.name) &&
                        text_equal(json_text(service, "namespace"), keeper->options.namespace));
}

static int64_t published_for_ms(const struct ca_keeper *keeper, const char *bundle)
{
    return keeper->published && text_equal(keeper->published, bundle)
               ? clock_steady_ms() - keeper->published_since_ms
               : 0;
}

static bool renew(struct round *round)
{
    struct ca_keeper *keeper = round->keeper;
    struct authority *authority = &round->secret.authority;
    struct span in_use;
    if (round->secret.from_later_release)
        return authority->bundle ||
               error_set(&round->answer.error, "the Secret %s has no ca.crt", keeper->secret_name);
    /* If the Secret was deleted, running replicas still serve certificates of the CA that is published. */
    json_object *hook = json_item(json_member(round->configurations[0], "webhooks"), 0);
    if (!authority->bundle &&
        base64_decode(&round->arena, span_of(json_text(hook, "clientConfig.caBundle")), &in_use))
        authority->bundle = in_use.at;

    struct authority_terms terms = {
        .names = keeper->names,
        .ca_lifetime_ms = keeper->options.ca_lifetime_ms,
        .serving_lifetime_ms = keeper->options.serving_lifetime_ms,
        .now_ms = clock_wall_ms(),
        .published_for_ms = published_for_ms(keeper, authority->bundle),
    };
    const char *change = NULL;
    if (!authority_renew(&round->arena, authority, &terms, &change, &round->answer.error) ||
        (change && !ca_secret_write(keeper->kube, &round->arena, &round->secret, &round->answer)))
        return false;
    if (change)
        log_info("certificates", "%s", change);
    struct validity ca;
    if (certificate_check_pair(&authority->signer, &ca, &round->answer.error))
        metrics_set_expiry("ca", ca.until_ms);
    return true;
}

static void put_operation(struct buf *patch, const char *path, const char *value)
{
    json_open_object(patch, NULL);
    json_put_text(patch, "op", "add");
    json_put_text(patch, "path", path);
    json_put_text(patch, "value", value);
    json_close_object(patch);
}

static bool publish_in(struct round *round, size_t index, bool *changed)
{
    const struct ca_keeper_options *options = &round->keeper->options;
    const char *bundle = base64_encode(&round->arena, span_of(round->secret.authority.bundle));
    json_object *configuration = round->configurations[index],
                *hooks = json_member(configuration, "webhooks");
    struct buf *patch = buf_new(&round->arena, MAX_PATCH);
    size_t ours = 0, stale = 0;
    json_open_array(patch, NULL);
    put_operation(patch, "/metadata/resourceVersion", json_text(configuration, "metadata.resourceVersion"));
    for (size_t i = 0; i < json_count(hooks); i++) {
        if (!calls_us(round->keeper, json_item(hooks, i)))
            continue;
        ours++;
        if (!text_equal(json_text(json_item(hooks, i), "clientConfig.caBundle"), bundle)) {
            put_operation(patch, arena_printf(&round->arena, "/webhooks/%zu/clientConfig/caBundle", i),
                          bundle);
            stale++;
        }
    }
    json_close_array(patch);
    if (!ours)
        return error_set(&round->answer.error,
                         "no webhook in %s/%s calls the Service %s/%s; check --name and --namespace",
                         resources[index], options->webhook_config, options->namespace, options->name);
    *changed |= stale > 0;
    if (stale && !call_configuration(round, index, KUBE_JSON_PATCH, buf_text(patch)))
        return false;
    if (stale)
        log_info("certificates", "published caBundle in %s/%s", resources[index], options->webhook_config);
    return true;
}

static bool publish(struct round *round)
{
    struct ca_keeper *keeper = round->keeper;
    const char *bundle = round->secret.authority.bundle;
    bool published = true, changed = !text_equal(keeper->published, bundle);
    for (size_t i = 0; published && i < COUNT_OF(resources); i++)
        published = publish_in(round, i, &changed);
    if (changed || !published) {
        free(keeper->published);
        keeper->published = published ? memory_strdup(bundle) : NULL;
        keeper->published_since_ms = clock_steady_ms();
    }
    return published;
}

static int64_t usual_pause_ms(const struct ca_keeper_options *options)
{
    int64_t lifetime_ms = options->ca_lifetime_ms < options->serving_lifetime_ms
                              ? options->ca_lifetime_ms
                              : options->serving_lifetime_ms;
    return lifetime_ms / LOOKS_PER_LIFETIME < LONGEST_PAUSE_MS ? lifetime_ms / LOOKS_PER_LIFETIME
                                                               : LONGEST_PAUSE_MS;
}

static bool play(struct round *round, int64_t *pause_ms)
{
    struct ca_keeper *keeper = round->keeper;
    if (!read_all(round) || !renew(round) || !publish(round))
        return false;
    *pause_ms = SETTLE_MS - published_for_ms(keeper, round->secret.authority.bundle);
    if (*pause_ms > 0 && identity_is_usable(keeper->identity))
        return true;
    if (!identity_set_pair(keeper->identity, &round->secret.authority.serving, &round->answer.error))
        return error_wrap(&round->answer.error, "the Secret %s", keeper->secret_name);
    keeper->has_published = true;
    *pause_ms = usual_pause_ms(&keeper->options);
    return true;
}

static void *run(void *context)
{
    struct ca_keeper *keeper = context;
    int64_t pause_ms = 0;
    for (int reported_status = -1; worker_sleep(&keeper->worker, pause_ms);) {
        struct round round = {
            .keeper = keeper,
            .secret = {.namespace = keeper->options.namespace, .name = keeper->secret_name}};
        bool played = play(&round, &pause_ms), lost_race = round.answer.status == 409;
        if (!played && !lost_race && round.answer.status != reported_status)
            log_warn("certificates", "%s", round.answer.error.text);
        if (!played)
            pause_ms = lost_race ? CONFLICT_RETRY_MS : RETRY_MS;
        reported_status = played ? -1 : round.answer.status;
        arena_free(&round.arena);
    }
    return NULL;
}

/* A Helm upgrade or `kubectl replace` can empty caBundle, and admission fails until it is back. */
static void on_configuration_changed(void *context, const struct watch_item *item, bool deleted)
{
    (void)item, (void)deleted;
    worker_wake(context);
}

struct ca_keeper *ca_keeper_start(struct kube *kube, struct identity *identity,
                                  const struct ca_keeper_options *options)
{
    struct ca_keeper *keeper = memory_alloc(sizeof *keeper);
    struct arena *arena = &keeper->arena;
    keeper->kube = kube;
    keeper->identity = identity;
    keeper->options = *options;
    keeper->secret_name = arena_printf(arena, "%s-ca", options->name);
    keeper->names[0] = arena_printf(arena, "%s.%s.svc", options->name, options->namespace);
    keeper->names[1] = arena_printf(arena, "%s.cluster.local", keeper->names[0]);
    keeper->names[2] = arena_printf(arena, "%s.%s", options->name, options->namespace);
    keeper->names[3] = options->name;
    worker_start(&keeper->worker, run, keeper);
    const char *selector = arena_printf(arena, "metadata.name=%s", options->webhook_config);
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        keeper->watches[i] = watch_start(
            kube,
            kube_with_query(arena, arena_printf(arena, CONFIGURATIONS "%s", resources[i]), "fieldSelector",
                            selector),
            &(struct watch_handler){.changed = on_configuration_changed, .context = &keeper->worker});
    return keeper;
}

void ca_keeper_stop(struct ca_keeper *keeper)
{
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        watch_stop(keeper->watches[i]);
    worker_stop(&keeper->worker);
    free(keeper->published);
    arena_free(&keeper->arena);
    free(keeper);
}

bool ca_keeper_has_published(struct ca_keeper *keeper)
{
    return keeper->has_published;
}
