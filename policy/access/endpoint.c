#include "policy/access/endpoint.h"

#include <string.h>

#include "base/memory.h"
#include "policy/startup/variables.h"

enum {
    USUAL_PORT = 6379,
    USUAL_BUS_OFFSET = 10000,
    SPEC_BUDGET = READING_BUDGET / 4 /* this runs on the thread that probes */
};

static const char *const CLIENT_PORT_NAMES[] = {"valkey",     "redis",     "tcp-valkey",   "tcp-redis",
                                                "valkey-tls", "redis-tls", "redis-client", "client",
                                                "tcp",        "tls"};
static const char *const OTHER_PORT_NAMES[] = {"bus", "cluster", "gossip", "metrics", "sentinel", "http"};
static const char *const SIDECAR_NAMES[] = {"exporter", "sentinel", "metrics", "proxy"};

static bool mentions_server(const char *text, const char *suffix)
{
    static const char *const servers[] = {"valkey", "redis"};
    for (size_t i = 0; i < COUNT_OF(servers); i++)
        for (const char *at = text; (at = strstr(at, servers[i])); at++)
            if (text_starts_with(at + strlen(servers[i]), suffix))
                return true;
    return false;
}

static bool declares(const struct container *container, int port)
{
    for (size_t i = 0; i < container->port_count; i++)
        if (container->ports[i].number == port)
            return true;
    return false;
}

static int named_port(const struct container *container)
{
    for (size_t i = 0; i < COUNT_OF(CLIENT_PORT_NAMES); i++)
        for (size_t j = 0; j < container->port_count; j++)
            if (text_equal(container->ports[j].name, CLIENT_PORT_NAMES[i]))
                return container->ports[j].number;
    return 0;
}

/* A container's name often starts with the release's, so only its end says what the container is. */
static int likeness(const struct container *container)
{
    const char *slash = strrchr(container->image, '/');
    const char *image = slash ? slash + 1 : container->image;
    for (size_t i = 0; i < COUNT_OF(SIDECAR_NAMES); i++)
        if (text_ends_with(container->name, SIDECAR_NAMES[i]) || strstr(image, SIDECAR_NAMES[i]))
            return 0;
    bool starts_server = false;
    for (size_t i = 0; i < container->word_count; i++) {
        if (strstr(container->words[i], "--sentinel"))
            return 0;
        starts_server |= mentions_server(container->words[i], "-server");
    }
    return 4 * starts_server + 4 * declares(container, USUAL_PORT) + 3 * (named_port(container) != 0) +
           mentions_server(image, "") + mentions_server(container->name, "");
}

const struct container *endpoint_container(const struct pod_spec *spec, const char *name)
{
    const struct container *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < spec->container_count; i++) {
        const struct container *container = &spec->containers[i];
        int score =
            *name ? text_equal(container->name, name) : likeness(container) + (spec->container_count == 1);
        if (score >= best_score) {
            best = score > best_score ? container : NULL;
            best_score = score;
        }
    }
    return best;
}

int port_in(const char *text)
{
    int64_t port = 0;
    (void)span_to_int(span_of(text), 1, 65535, &port);
    return (int)port;
}

static int first_other_port(const struct container *container)
{
    for (size_t i = 0; i < container->port_count; i++) {
        const struct container_port *port = &container->ports[i];
        bool ruled_out = port->number == USUAL_PORT + USUAL_BUS_OFFSET ||
                         declares(container, port->number - USUAL_BUS_OFFSET);
        for (size_t j = 0; j < COUNT_OF(OTHER_PORT_NAMES); j++)
            ruled_out |= strstr(port->name, OTHER_PORT_NAMES[j]) != NULL;
        if (!ruled_out)
            return port->number;
    }
    return 0;
}

static enum tls_sign find_tls_sign(struct reading *reading, const struct container *container,
                                   const struct settings *settings, bool by_mention)
{
    if (!text_is_empty(settings->tls_secret))
        return text_equal(settings->tls_secret, "none") ? TLS_SHOWN_OFF : TLS_SHOWN_ON;
    const char *enabled = variables_of_server(reading, container, "TLS_ENABLED");
    if (text_equal(enabled, "yes") || text_equal(enabled, "true") ||
        (by_mention && port_in(startup_mentioned(reading, container, "--tls-port"))) ||
        !text_is_empty(settings->tls_server_name))
        return TLS_SHOWN_ON;
    return text_equal(enabled, "no") || text_equal(enabled, "false") ? TLS_SHOWN_OFF : TLS_NOT_SHOWN;
}

static int first_port(const int *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (choices[i])
            return choices[i];
    return USUAL_PORT;
}

static int find_shown_port(struct reading *reading, const struct container *container, bool tls)
{
    const int choices[] = {
        tls ? port_in(startup_mentioned(reading, container, "--tls-port")) : 0,
        tls ? port_in(variables_of_server(reading, container, "TLS_PORT_NUMBER")) : 0,
        port_in(startup_mentioned(reading, container, "--port")),
        named_port(container),
        declares(container, USUAL_PORT) ? USUAL_PORT : 0,
        port_in(variables_of_server(reading, container, "PORT_NUMBER")),
        first_other_port(container),
    };
    return first_port(choices, COUNT_OF(choices));
}

static int port_named_tls(const struct container *container)
{
    static const char *const names[] = {"tls", "valkey-tls", "redis-tls", "tcp-tls", "client-tls"};
    for (size_t i = 0; i < container->port_count; i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            if (text_equal(container->ports[i].name, names[j]))
                return container->ports[i].number;
    return 0;
}

void endpoint_correct(struct reading *reading, struct endpoint *endpoint, const struct settings *settings,
                      const struct startup *startup)
{
    bool may_have_tls_port = startup->way_count == 0;
    for (size_t i = 0; i < startup->way_count; i++)
        may_have_tls_port |= directives_find(&startup->ways[i], "tls-port") != NULL;
    if (endpoint->tls != TLS_SHOWN_ON || may_have_tls_port)
        return;
    endpoint->tls = find_tls_sign(reading, endpoint->container, settings, false);
    int port = find_shown_port(reading, endpoint->container, endpoint->tls == TLS_SHOWN_ON);
    if (!settings->port && (!reading->spec->host_network || declares(endpoint->container, port)))
        endpoint->port = port;
}

int endpoint_configured_port(struct reading *reading, const struct endpoint *endpoint,
                             const struct settings *settings, const struct startup *startup, bool tls)
{
    const struct container *container = endpoint->container;
    const int choices[] = {
        settings->port,
        port_in(startup_value(startup, tls ? "tls-port" : "port")),
        !tls && startup_lacks(startup, "port") ? USUAL_PORT : 0,
        port_in(startup_mentioned(reading, container, tls ? "--tls-port" : "--port")),
        port_in(variables_of_server(reading, container, tls ? "TLS_PORT_NUMBER" : "PORT_NUMBER")),
        tls ? port_named_tls(container) : 0,
        endpoint->port,
    };
    int port = first_port(choices, COUNT_OF(choices));
    return reading->spec->host_network && !declares(container, port) ? endpoint->port : port;
}

bool endpoint_find(struct arena *arena, const struct pod *pod, const struct settings *settings,
                   struct endpoint *endpoint, struct fault *fault)
{
    const struct pod_spec *spec = &pod->spec;
    *endpoint = (struct endpoint){.container = endpoint_container(spec, settings->container)};
    if (!endpoint->container) {
        const char *names = "";
        for (size_t i = 0; i < spec->container_count; i++)
            names = arena_join(arena, names, ", ", spec->containers[i].name);
        const char *cause = *settings->container
                                ? arena_printf(arena, "the pod has no container %s", settings->container)
                                : "no container is clearly the Valkey server";
        return fault_set(arena, fault, FAULT_NO_CONTAINER, "%s; set shardwarden.io/container to one of: %s",
                         cause, names);
    }
    struct arena scratch = {0};
    struct reading spec_alone = {
        .arena = &scratch, .spec = spec, .pod_name = pod->meta.name, .spent = READING_BUDGET - SPEC_BUDGET};
    endpoint->tls = find_tls_sign(&spec_alone, endpoint->container, settings, true);
    int port = settings->port
                   ? settings->port
                   : find_shown_port(&spec_alone, endpoint->container, endpoint->tls == TLS_SHOWN_ON);
    arena_free(&scratch);
    /* In a network of its own every port is the pod's. On the host's, the scheduler reserves only those that
     * are declared, and any other could be the kubelet's or a stranger's. */
    if (spec->host_network && !declares(endpoint->container, port))
        return fault_set(arena, fault, FAULT_NO_PORT,
                         "the pod is on the host's network and container %s does not declare port %d; add "
                         "it as a containerPort, or set shardwarden.io/port to one that is declared",
                         endpoint->container->name, port);
    endpoint->port = port;
    return true;
}
