#include "tests/unit/support/peer.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "server/valkey/reply.h"
#include "tests/unit/support/unit.h"

#define ID "1111111111111111111111111111111111111111"

enum {
    TICK_MS = 2,
    MAX_BYTES = 1 << 24
};

static const char *bulk(struct arena *arena, const char *text)
{
    return arena_printf(arena, "$%zu\r\n%s\r\n", strlen(text), text);
}

static const char *authenticate(struct fake_peer *peer, const char *offered)
{
    const char *password = peer->password;
    peer->passwords_heard++;
    if (!password)
        return "-ERR AUTH <password> called without any password configured for the default user\r\n";
    peer->authenticated |= text_equal(offered, password);
    return text_equal(offered, password) ? "+OK\r\n" : "-WRONGPASS invalid username-password pair\r\n";
}

static enum peer_mood mood_of(const struct fake_peer *peer)
{
    enum peer_mood mood = peer->mood;
    return mood != MOOD_ENDLESS_AFTER_LOGIN ? mood : peer->authenticated ? MOOD_ENDLESS : MOOD_SOUND;
}

static const char *answer(struct fake_peer *peer, struct arena *arena, const struct reply *command)
{
    const char *name = command->items[0].text.at, *last = command->items[command->item_count - 1].text.at;
    const char *password = peer->password, *info = peer->info, *nodes = peer->nodes;
    char run_id[41] = {0};
    memset(run_id, peer->run_id, 40);
    if (text_equal(name, "AUTH"))
        return authenticate(peer, last);
    if (password && !peer->authenticated)
        return "-NOAUTH Authentication required.\r\n";
    if (text_equal(name, "ECHO"))
        return bulk(arena, last);
    if (text_equal(last, "NODES"))
        return bulk(arena, nodes ? nodes : ID " :6379@7000 myself,master - 0 0 1 connected 0-16383\n");
    if (text_equal(name, "INFO"))
        return bulk(arena,
                    arena_printf(arena, "run_id:%s\r\nrole:master\r\ncluster_enabled:1\r\n# Keyspace\r\n%s",
                                 run_id, info ? info : ""));
    if (text_equal(name, "CONFIG") && text_equal(command->items[1].text.at, "GET"))
        return arena_printf(arena, "*2\r\n$10\r\nmasterauth\r\n%s", bulk(arena, password ? password : ""));
    if (text_equal(name, "MIGRATE"))
        return arena_printf(arena, "-ERR syntax error near '%s'\r\n", last);
    return arena_printf(arena, "-ERR unknown command '%s', with args beginning with: '%.4s\r\n", name, last);
}

static bool say(const struct fake_peer *peer, const char *text)
{
    return send(peer->client, text, strlen(text), MSG_NOSIGNAL) >= 0;
}

/* False once the connection is over. */
static bool converse(struct fake_peer *peer, struct reply_stream *commands, size_t *answered)
{
    char chunk[4096] = {0};
    struct error error;
    ssize_t got = recv(peer->client, chunk, sizeof chunk, 0);
    if (got <= 0 || peer->mood == MOOD_HANG_UP ||
        !reply_stream_feed(commands, (struct span){chunk, (size_t)got}, MAX_BYTES, &error))
        return false;
    while (*answered < commands->count) {
        const struct reply *command = &commands->replies[(*answered)++];
        enum peer_mood mood = mood_of(peer);
        (void)say(peer, mood == MOOD_SOUND ? answer(peer, &commands->arena, command) : peer->raw);
        memset(chunk, 'x', sizeof chunk - 1);
        chunk[sizeof chunk - 1] = '\0';
        while (mood == MOOD_ENDLESS && mood_of(peer) == MOOD_ENDLESS)
            if (!say(peer, chunk))
                return false;
    }
    return true;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, TICK_MS) > 0;
}

static void *serve(void *argument)
{
    struct fake_peer *peer = argument;
    while (!peer->stopping) {
        if (!is_readable(peer->listener) || (peer->client = accept(peer->listener, NULL, NULL)) < 0)
            continue;
        (void)setsockopt(peer->client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        peer->connections++;
        peer->authenticated = false;
        struct reply_stream commands = {0};
        size_t answered = 0;
        for (bool open = true; open && !peer->stopping && !peer->kick;) {
            bool readable = is_readable(peer->client);
            if (readable && peer->mood == MOOD_HUNG)
                (void)is_readable(-1);
            else if (readable && peer->mood == MOOD_EXITING)
                peer->stopping = true;
            else if (readable)
                open = converse(peer, &commands, &answered);
        }
        arena_free(&commands.arena);
        /* With a question unread, a close alone would be a reset, which may pass for a lost connection. */
        if (peer->kick)
            (void)shutdown(peer->client, SHUT_WR);
        close(peer->client);
        peer->kick = false;
    }
    close(peer->listener);
    return NULL;
}

void fake_peer_start(struct fake_peer *peer, const char *ip)
{
    struct arena arena = {0};
    struct addrinfo *address, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    assert_int_equal(getaddrinfo(ip, arena_printf(&arena, "%d", peer->port), &hints, &address), 0);
    peer->listener = socket(address->ai_family, SOCK_STREAM, 0);
    assert_int_equal(setsockopt(peer->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    assert_int_equal(bind(peer->listener, address->ai_addr, address->ai_addrlen), 0);
    assert_int_equal(listen(peer->listener, 16), 0);
    assert_int_equal(getsockname(peer->listener, address->ai_addr, &address->ai_addrlen), 0);
    peer->port = ntohs(((struct sockaddr_in *)address->ai_addr)->sin_port); /* where IPv6 has it too */
    freeaddrinfo(address);
    arena_free(&arena);
    peer->run_id = peer->run_id ? peer->run_id : 'a';
    peer->stopping = false;
    peer->started = true;
    assert_int_equal(pthread_create(&peer->thread, NULL, serve, peer), 0);
}

void fake_peer_stop(struct fake_peer *peer)
{
    peer->stopping = true;
    if (peer->started)
        pthread_join(peer->thread, NULL);
    peer->started = false;
}
