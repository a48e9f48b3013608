#include "tests/unit/support/api_peer.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/buf.h"
#include "base/clock.h"
#include "certs/certificate.h"
#include "server/http/socket.h"

enum {
    PATIENCE_MS = 60000
};

struct api_peer {
    struct arena *arena;
    int fd, port;
    SSL_CTX *tls;
    const char *folder, *ca;
    struct api_request **waiting;
    size_t waiting_count;
};

static void remove_path(void *path)
{
    (void)remove(path);
}

static void release_peer(void *context)
{
    struct api_peer *peer = context;
    close(peer->fd);
    SSL_CTX_free(peer->tls);
}

const char *api_peer_file(struct api_peer *peer, const char *name, const char *text)
{
    char *path = arena_printf(peer->arena, "%s/%s", peer->folder, name);
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    arena_defer(peer->arena, remove_path, path);
    return path;
}

struct api_peer *api_peer_start(struct arena *arena)
{
    struct api_peer *peer = ARENA_NEW(arena, struct api_peer, 1);
    struct keypair ca, serving;
    struct error error;
    int64_t now_ms = clock_wall_ms(), until_ms = now_ms + 3600000;
    (void)signal(SIGPIPE, SIG_IGN);
    assert_true(certificate_issue_ca(arena, now_ms, until_ms, &ca, &error));
    assert_true(certificate_issue_serving(arena, &ca, (const char *[]){"api.test", NULL}, now_ms, until_ms,
                                          &serving, &error));
    *peer = (struct api_peer){
        .arena = arena,
        .tls = SSL_CTX_new(TLS_server_method()),
        .folder = mkdtemp(arena_strdup(arena, "/tmp/shardwarden-test-XXXXXX")),
        .ca = ca.certificate,
    };
    peer->fd = socket_listen("127.0.0.1", &peer->port, &error);
    assert_true(peer->fd >= 0 && peer->folder);
    arena_defer(arena, remove_path, (void *)peer->folder);
    arena_defer(arena, release_peer, peer);
    assert_true(
        SSL_CTX_use_certificate_chain_file(peer->tls, api_peer_file(peer, "peer.crt", serving.certificate)));
    assert_true(SSL_CTX_use_PrivateKey_file(peer->tls, api_peer_file(peer, "peer.key", serving.key),
                                            SSL_FILETYPE_PEM));
    return peer;
}

static void release_client(void *kube)
{
    kube_close(kube);
}

struct kube *api_peer_client(struct api_peer *peer, const char *user, struct error *error)
{
    const char *text = arena_printf(peer->arena,
                                    "current-context: c\n"
                                    "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                                    "users: [{name: u, user: %s}]\n"
                                    "clusters: [{name: k, cluster: {server: 'https://127.0.0.1:%d/',\n"
                                    "  tls-server-name: api.test, certificate-authority-data: %s}}]\n",
                                    user, peer->port, base64_encode(peer->arena, span_of(peer->ca)));
    struct kube *kube =
        kube_open(&(struct kube_options){.kubeconfig = api_peer_file(peer, "config", text)}, error);
    arena_defer(peer->arena, release_client, kube);
    return kube;
}

void api_hang_up(struct api_request *request)
{
    if (!request->tls)
        return;
    SSL_shutdown(request->tls);
    close(SSL_get_fd(request->tls));
    SSL_free(request->tls);
    request->tls = NULL;
}

static void release_request(void *request)
{
    api_hang_up(request);
}

static bool is_whole(const char *text)
{
    const char *end = strstr(text, "\r\n\r\n");
    struct span rest = span_of(strstr(text, "Content-Length: "));
    int64_t length = 0;
    if (span_skip(&rest, "Content-Length: "))
        span_to_int(span_cut(&rest, '\r'), 0, INT32_MAX, &length);
    return end && (int64_t)strlen(end + 4) >= length;
}

static void accept_one(struct api_peer *peer, const char *part)
{
    if (poll(&(struct pollfd){.fd = peer->fd, .events = POLLIN}, 1, PATIENCE_MS) != 1)
        fail_msg("no request came with \"%s\"", part);
    struct api_request *request = ARENA_NEW(peer->arena, struct api_request, 1);
    struct buf *text = buf_new(peer->arena, 1 << 20);
    request->tls = SSL_new(peer->tls);
    arena_defer(peer->arena, release_request, request);
    SSL_set_fd(request->tls, accept4(peer->fd, NULL, NULL, SOCK_CLOEXEC));
    SSL_set_accept_state(request->tls);
    char chunk[4096];
    for (size_t length; !is_whole(buf_text(text)) && SSL_read_ex(request->tls, chunk, sizeof chunk, &length);)
        buf_add(text, chunk, length);
    request->text = buf_text(text);
    *ARENA_PUSH(peer->arena, peer->waiting, peer->waiting_count) = request;
}

struct api_request *api_expect(struct api_peer *peer, const char *part)
{
    for (size_t i = 0;; i++) {
        if (i == peer->waiting_count)
            accept_one(peer, part);
        struct api_request *request = peer->waiting[i];
        if (request && strstr(request->text, part)) {
            peer->waiting[i] = NULL;
            return request;
        }
    }
}

static void send_text(struct api_request *request, const char *status, const char *text)
{
    struct buf out = BUF_INIT(64 << 20);
    if (status)
        buf_printf(&out, "HTTP/1.1 %s\r\nConnection: close\r\n\r\n", status);
    buf_puts(&out, text);
    for (size_t i = 0; i < out.length; i++)
        out.data[i] = out.data[i] == '\'' ? '"' : out.data[i];
    SSL_write(request->tls, out.data, (int)out.length);
    buf_free(&out);
}

void api_reply(struct api_request *request, const char *status, const char *body)
{
    send_text(request, status, body);
    api_hang_up(request);
}

void api_stream(struct api_request *request, const char *text)
{
    send_text(request, request->streaming ? NULL : "200 OK", text);
    request->streaming = true;
}

void api_pause(int tries, const char *condition)
{
    if (tries > PATIENCE_MS)
        fail_msg("gave up waiting until %s", condition);
    poll(NULL, 0, 1);
}
