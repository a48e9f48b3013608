#include "server/cli/serve.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/kube/cache.h"
#include "server/kube/events.h"
#include "server/kube/host_list.h"
#include "server/kube/hosts.h"
#include "server/kube/lease.h"
#include "server/reconcile/own_replicas.h"
#include "server/reconcile/reconciler.h"
#include "server/tls/ca_keeper.h"
#include "server/tls/files.h"
#include "server/webhook/routes.h"

#define LONGEST_LIFETIME_MS (INT64_C(876000) * 3600000)

enum {
    MAX_WEBHOOK_CONNECTIONS = 256,
    MAX_HEALTH_CONNECTIONS = 32,
    SHORTEST_LIFETIME_MS = 10000
};

/* A part that has not started is NULL. */
struct server {
    struct site site;
    struct tls_files *files;
    struct listener *webhooks, *health;
    struct reconciler *reconciler;
    struct own_replicas *own_replicas;
    bool has_stuck_thread;
};

static bool is_name(struct span name)
{
    for (size_t i = 0; i < name.length; i++) {
        char c = name.at[i];
        bool inside = i > 0 && i + 1 < name.length;
        if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') && !(inside && c == '-'))
            return false;
    }
    return name.length > 0 && name.length <= 63;
}

static bool is_lifetime(int64_t lifetime_ms)
{
    return lifetime_ms >= SHORTEST_LIFETIME_MS && lifetime_ms <= LONGEST_LIFETIME_MS;
}

/* What is wrong with the flags, or NULL. */
static const char *find_misuse(const struct options *options)
{
    if (!options->tls_cert_file != !options->tls_key_file)
        return "--tls-cert-file and --tls-key-file go together";
    if (options->standalone && !options->tls_cert_file)
        return "--standalone needs --tls-cert-file and --tls-key-file";
    if (!is_lifetime(options->cert_lifetime_ms) || !is_lifetime(options->ca_lifetime_ms))
        return "--cert-lifetime and --ca-lifetime must be from 10s to 876000h";
    if (!is_name(span_of(options->name)) || (options->namespace && !is_name(span_of(options->namespace))))
        return "--name and --namespace take up to 63 lower-case letters, digits and inner hyphens";
    for (struct span rest = span_of(options->watch_namespaces); rest.length;)
        if (!is_name(span_trim(span_cut(&rest, ','))))
            return "--watch-namespaces takes names of namespaces, separated by commas";
    return NULL;
}

static void configure_log(const struct options *options)
{
    static const char *const levels[] = {"debug", "info", "warn", "error"};
    enum log_level level = LOG_LEVEL_DEBUG;
    while (level < LOG_LEVEL_ERROR && !text_equal(levels[level], options->log_level))
        level++;
    log_configure(level, text_equal(options->log_format, "json"));
}

/* Threads inherit the blocked signals, so this comes before any of them. */
static void configure_process(sigset_t *stop_signals)
{
    sigemptyset(stop_signals);
    sigaddset(stop_signals, SIGTERM);
    sigaddset(stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, stop_signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);

    /* By default glibc has eight heaps for each core of the node, each keeping its own peak, and stops giving
     * large blocks back to the kernel once it has seen one freed. */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    mallopt(M_TRIM_THRESHOLD, 1024 * 1024);
    /* A review frees hundreds of small blocks at once, and the next one would only have to merge them. */
    mallopt(M_MXFAST, 0);

    /* The reconciler keeps a connection to every Valkey pod. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static bool start_kubernetes(struct site *site, const struct options *options, struct error *error)
{
    struct services *services = &site->services;
    struct kube *kube = services->kube =
        kube_open(&(struct kube_options){options->kubeconfig, options->context}, error);
    if (!kube)
        return false;
    services->namespace = options->namespace ? options->namespace : kube_namespace(kube);
    services->cache = cache_start(kube, options->watch_namespaces);
    services->hosts = hosts_new(kube);
    services->host_list = host_list_new(kube);
    services->events = events_start(kube);
    services->lease = lease_start(kube, services->namespace, options->name);
    struct ca_keeper_options keeping = {
        .namespace = services->namespace,
        .name = options->name,
        .webhook_config = options->webhook_config ? options->webhook_config : options->name,
        .ca_lifetime_ms = options->ca_lifetime_ms,
        .serving_lifetime_ms = options->cert_lifetime_ms,
    };
    if (!options->tls_cert_file)
        site->keeper = ca_keeper_start(kube, site->identity, &keeping);
    return true;
}

static bool start(struct server *server, const struct options *options, struct error *error)
{
    struct site *site = &server->site;
    site->services = (struct services){
        .image = options->image,
        .controller_id = options->controller_id,
        .namespace = options->namespace ? options->namespace : "",
        .name = options->name,
        .heartbeat = !options->no_heartbeat,
    };
    site->identity = identity_new();
    budget_init(&site->reviews, review_tiers);

    struct tls_paths paths = {options->tls_cert_file, options->tls_key_file, options->client_ca};
    if ((paths.certificate || paths.client_ca) &&
        !(server->files = tls_files_start(site->identity, &paths, error)))
        return false;
    if (!options->standalone && !start_kubernetes(site, options, error))
        return false;
    struct listener_options webhooks = {options->bind,  options->port,  MAX_WEBHOOK_CONNECTIONS,
                                        site->identity, webhook_routes, site};
    struct listener_options health = {options->bind, options->health_port, MAX_HEALTH_CONNECTIONS,
                                      NULL,          health_routes,        site};
    if (!(server->webhooks = listener_start(&webhooks, error)) ||
        !(server->health = listener_start(&health, error)))
        return false;
    if (!options->standalone) {
        server->reconciler = reconciler_start(&site->services, &site->stuck);
        server->own_replicas = own_replicas_start(&site->services);
    }
    log_info("server", "shardwarden %s serves webhooks on port %d and health on port %d", SHARDWARDEN_VERSION,
             listener_port(server->webhooks), listener_port(server->health));
    return true;
}

/* The API server goes on sending reviews until it hears that our pod is going. A second signal ends the wait.
 */
static void step_down(struct server *server, const sigset_t *stop_signals, int64_t delay_ms)
{
    int64_t deadline_ms = clock_steady_ms() + delay_ms;
    log_info("server", "shutting down");
    server->site.stopping = true;
    listener_drain(server->webhooks);
    if (server->reconciler) {
        own_replicas_stop(server->own_replicas);
        server->has_stuck_thread = !reconciler_stop(server->reconciler);
        lease_resign(server->site.services.lease);
    }
    int64_t left_ms = deadline_ms - clock_steady_ms();
    if (left_ms > 0)
        sigtimedwait(stop_signals, NULL, &(struct timespec){left_ms / 1000, left_ms % 1000 * 1000000});
}

static void stop(struct server *server)
{
    struct site *site = &server->site;
    if (server->webhooks)
        listener_stop(server->webhooks);
    if (server->has_stuck_thread)
        _exit(EXIT_FAILURE);
    if (server->health)
        listener_stop(server->health);
    if (server->files)
        tls_files_stop(server->files);
    if (site->keeper)
        ca_keeper_stop(site->keeper);
    if (site->services.kube) {
        lease_stop(site->services.lease);
        events_stop(site->services.events);
        host_list_free(site->services.host_list);
        hosts_free(site->services.hosts);
        cache_stop(site->services.cache);
        kube_close(site->services.kube);
    }
    budget_free(&site->reviews);
    identity_free(site->identity);
}

int serve_run(const struct options *options)
{
    const char *misuse = find_misuse(options);
    if (misuse) {
        (void)fprintf(stderr, "shardwarden: %s\n", misuse);
        return EXIT_USAGE;
    }
    sigset_t stop_signals;
    struct server server = {0};
    struct error error;
    configure_log(options);
    configure_process(&stop_signals);
    bool started = start(&server, options, &error);
    if (started) {
        sigwait(&stop_signals, &(int){0});
        step_down(&server, &stop_signals, options->shutdown_delay_ms);
    } else {
        log_error("server", "%s", error.text);
    }
    stop(&server);
    return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
