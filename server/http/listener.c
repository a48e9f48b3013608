#include "server/http/listener.h"

#include <gnutls/abstract.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/http/budget.h"
#include "server/http/gather.h"
#include "server/http/socket.h"
#include "server/http/watchdog.h"
#include "server/runtime/metrics.h"
#include "server/runtime/worker.h"

#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum {
    MAX_ANSWER = 8 << 20,
    USUAL_BODY = 64 * 1024,
    MAX_DISCARDED = 4 * MAX_BODY,
    HEADER_BYTES = 32 * 1024,
    DRAIN_POLL_MS = 10
};

static const struct budget_tier body_tiers[] = {
    {USUAL_BODY, SIZE_MAX}, {1 << 20, 48 << 20}, {SIZE_MAX, 32 << 20}};

struct refusal {
    int status;
    const char *reason, *message;
};

static const struct refusal no_such_path = {404, "path", "no such path"};
static const struct refusal not_a_post = {405, "method", "this path takes POST"};
static const struct refusal not_a_get = {405, "method", "this path takes GET"};
static const struct refusal too_large = {413, "size", "the body is over the limit of 8 MiB"};
static const struct refusal not_json = {415, "content-type", "the Content-Type must be application/json"};
static const struct refusal no_room = {503, "memory", "too many large bodies at once; try again"};

struct listener {
    struct listener_options options;
    int fd;
    struct MHD_Daemon *daemon;
    struct watchdog *watchdog;
    struct budget bodies;
    atomic_bool draining;
};

/* A connection, and the request that is under way on it. */
struct client {
    struct peer peer;
    struct tls_credentials *credentials;
    struct gather gather;
    bool has_head;
    const struct route *route;
    const struct refusal *refusal;
    struct buf body;
    size_t budgeted;
};

static void drop_body(struct listener *listener, struct client *client)
{
    buf_free(&client->body);
    budget_return(&listener->bodies, &client->budgeted);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    struct listener *listener = context;
    struct client *client = *slot;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = client = memory_alloc(sizeof *client);
        client->body = BUF_INIT(MAX_BODY);
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        gather_init(&client->gather, fd);
        if (listener->options.identity) {
            gnutls_session_t session =
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
            client->credentials = identity_attach(listener->options.identity, session);
            gather_attach(&client->gather, session);
        }
        watchdog_add(listener->watchdog, &client->peer, fd);
    } else if (client) {
        watchdog_remove(listener->watchdog, &client->peer);
        identity_release(client->credentials);
        gather_free(&client->gather);
        drop_body(listener, client);
        free(client);
    }
}

/* The result is the request's own context in the calls below. */
static void *on_request_line(void *context, const char *uri, struct MHD_Connection *connection)
{
    (void)uri;
    struct listener *listener = context;
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    client->has_head = false;
    watchdog_note(listener->watchdog, &client->peer, PEER_TRANSFERRING);
    return client;
}

static void on_request_ended(void *context, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code)
{
    (void)connection, (void)code;
    struct listener *listener = context;
    struct client *client = *slot;
    drop_body(listener, client);
    watchdog_note(listener->watchdog, &client->peer, PEER_IDLE);
}

static enum MHD_Result respond(struct listener *listener, struct MHD_Connection *connection,
                               struct client *client, int status, struct buf *out)
{
    if (status != 200 && !text_ends_with(buf_text(out), "\n"))
        buf_puts(out, "\n");
    struct MHD_Response *response =
        memory_checked(MHD_create_response_from_buffer(out->length, out->data, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(response, "Content-Type",
                            status == 200 ? client->route->content_type : "text/plain; charset=utf-8");
    if (status == 405)
        MHD_add_response_header(response, "Allow", client->route->takes_json ? "POST" : "GET, HEAD");
    if (listener->draining)
        MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result queued = MHD_queue_response(connection, (unsigned)status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result refuse(struct listener *listener, struct MHD_Connection *connection,
                              struct client *client)
{
    struct buf out = BUF_INIT(MAX_ANSWER);
    buf_puts(&out, client->refusal->message);
    metrics_count_refusal(client->refusal->reason);
    return respond(listener, connection, client, client->refusal->status, &out);
}

static enum MHD_Result serve(struct listener *listener, struct MHD_Connection *connection,
                             struct client *client)
{
    struct buf out = BUF_INIT(MAX_ANSWER);
    watchdog_note(listener->watchdog, &client->peer, PEER_SERVED);
    int status = client->route->answer(listener->options.context, buf_span(&client->body), &out);
    watchdog_note(listener->watchdog, &client->peer, PEER_TRANSFERRING);
    drop_body(listener, client);
    if (out.overflowed) {
        buf_free(&out);
        buf_puts(&out, "the answer would be over the limit of 8 MiB");
        status = 422;
    }
    /* The answer stays in memory for as long as the client takes to read it. */
    if (!budget_take(&listener->bodies, &client->budgeted, out.length, 0)) {
        buf_free(&out);
        client->refusal = &no_room;
        return refuse(listener, connection, client);
    }
    /* Only the answer to a POST is sure to have its body sent. */
    if (client->route->takes_json && out.length)
        gather_hold_next(&client->gather);
    return respond(listener, connection, client, status, &out);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const struct refusal *judge_head(const struct route *route, const char *method,
                                        const char *content_type, int64_t length)
{
    struct span parameters = span_of(content_type), type = span_trim(span_cut(&parameters, ';'));
    if (!route->path)
        return &no_such_path;
    if (route->takes_json && !text_equal(method, "POST"))
        return &not_a_post;
    if (!route->takes_json && !text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return &not_a_get;
    if (route->takes_json && (type.length != strlen("application/json") ||
                              strncasecmp(type.at, "application/json", type.length) != 0))
        return &not_json;
    return length > MAX_BODY ? &too_large : NULL;
}

static enum MHD_Result take_head(struct listener *listener, struct MHD_Connection *connection,
                                 struct client *client, const char *path, const char *method)
{
    const char *declared = header(connection, "Content-Length");
    int64_t length = declared ? INT64_MAX : 0;
    span_to_int(span_trim(span_of(declared)), 0, INT64_MAX, &length);
    client->has_head = true;
    for (client->route = listener->options.routes;
         client->route->path && !text_equal(client->route->path, path);)
        client->route++;
    client->refusal = judge_head(client->route, method, header(connection, "Content-Type"), length);
    /* A refusal sent while the body is still coming often arrives as a reset, so the body is read first. */
    if (client->refusal && (length > MAX_DISCARDED || header(connection, "Expect")))
        return refuse(listener, connection, client);
    if (!client->refusal && length && length <= USUAL_BODY)
        buf_reserve(&client->body, (size_t)length);
    return MHD_YES;
}

/* Memory is budgeted as bytes arrive: a length that is only declared takes nothing from others. */
static void take_body(struct listener *listener, struct client *client, const char *bytes, size_t length)
{
    if (client->refusal || !client->route->takes_json)
        return;
    if (length > MAX_BODY - client->body.length)
        client->refusal = &too_large;
    else if (!budget_take(&listener->bodies, &client->budgeted, length, 0))
        client->refusal = &no_room;
    if (client->refusal)
        drop_body(listener, client);
    else
        buf_add(&client->body, bytes, length);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *length,
                                  void **slot)
{
    (void)version;
    struct listener *listener = context;
    struct client *client = *slot;
    if (!client->has_head)
        return take_head(listener, connection, client, path, method);
    if (*length == 0)
        return (client->refusal ? refuse : serve)(listener, connection, client);
    take_body(listener, client, bytes, *length);
    *length = 0;
    return MHD_YES;
}

__attribute__((format(printf, 2, 0))) static void on_library_message(void *context, const char *format,
                                                                     va_list arguments)
{
    (void)context;
    struct arena arena = {0};
    struct span message = span_trim(span_of(arena_vprintf(&arena, format, arguments)));
    log_debug("http", "%.*s", SPAN_ARGS(message));
    arena_free(&arena);
}

/* libmicrohttpd does not start without a source of certificates. It is asked only while we have none. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *issuers, int issuer_count,
                          const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
                          gnutls_pcert_st **chain, unsigned *chain_length, gnutls_privkey_t *key)
{
    (void)session, (void)issuers, (void)issuer_count, (void)algorithms, (void)algorithm_count;
    *chain = NULL;
    *chain_length = 0;
    *key = NULL;
    return -1;
}

/* A thread for each connection: with TLS, its epoll mode spins while a peer stalls in the handshake, and in a
 * pool one held eviction would stall other connections. */
static struct MHD_Daemon *start_daemon(struct listener *listener)
{
    const struct listener_options *options = &listener->options;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL |
                     MHD_USE_ITC | MHD_USE_ERROR_LOG | (options->identity ? MHD_USE_TLS : 0);
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_EXTERNAL_LOGGER, (intptr_t)on_library_message, NULL},
        {MHD_OPTION_LISTEN_SOCKET, listener->fd, NULL},
        /* The watchdog keeps the real limit. This one leaves room for those that it has just cut off. */
        {MHD_OPTION_CONNECTION_LIMIT, options->max_connections * 2, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, listener},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, listener},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_ended, listener},
        {options->identity ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0, TLS_VERSIONS},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, listener, MHD_OPTION_ARRAY, settings,
                            MHD_OPTION_END);
}

static void release(struct listener *listener)
{
    if (listener->fd >= 0)
        close(listener->fd);
    watchdog_stop(listener->watchdog);
    budget_free(&listener->bodies);
    free(listener);
}

struct listener *listener_start(const struct listener_options *options, struct error *error)
{
    struct listener *listener = memory_alloc(sizeof *listener);
    listener->options = *options;
    listener->watchdog = watchdog_start(options->max_connections);
    budget_init(&listener->bodies, body_tiers);
    listener->fd = socket_listen(options->address, &listener->options.port, error);
    if (listener->fd >= 0 && !(listener->daemon = start_daemon(listener)))
        error_set(error, "libmicrohttpd did not start on port %d; --log-level=debug shows why",
                  listener->options.port);
    if (listener->daemon)
        return listener;
    release(listener);
    return NULL;
}

int listener_port(const struct listener *listener)
{
    return listener->options.port;
}

void listener_drain(struct listener *listener)
{
    listener->draining = true;
}

void listener_stop(struct listener *listener)
{
    int64_t deadline_ms = clock_steady_ms() + REQUEST_TIME_LIMIT_MS;
    listener_drain(listener);
    /* Closing the socket resets the connections that wait in its queue. */
    struct pollfd queue = {.fd = listener->fd, .events = POLLIN};
    while (poll(&queue, 1, 0) > 0 && clock_steady_ms() < deadline_ms)
        poll(NULL, 0, 1);
    MHD_quiesce_daemon(listener->daemon);
    /* Without this, new clients would hang in the queue instead of trying another replica. */
    shutdown(listener->fd, SHUT_RDWR);
    do
        poll(NULL, 0, DRAIN_POLL_MS);
    while (!watchdog_all_idle(listener->watchdog) && clock_steady_ms() < deadline_ms);
    MHD_stop_daemon(listener->daemon);
    release(listener);
}
