#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/http/gather.h"
#include "tests/unit/support/unit.h"

/* The other end. */
static int open_pair(struct gather *gather, int type)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends), 0);
    gather_init(gather, ends[0]);
    return ends[1];
}

static void close_pair(struct gather *gather, int peer)
{
    close(gather->fd);
    close(peer);
    gather_free(gather);
}

/* What one read gives, or "". */
static const char *received(struct arena *arena, int peer)
{
    char bytes[3000];
    ssize_t length = read(peer, bytes, sizeof bytes);
    return arena_strndup(arena, bytes, length > 0 ? (size_t)length : 0);
}

static void only_a_held_write_joins_the_next(void **state)
{
    struct gather gather;
    int peer = open_pair(&gather, SOCK_SEQPACKET);
    gather_hold_next(&gather);
    assert_int_equal(gather_send(&gather, "head ", 5), 5);
    assert_string_equal(received(*state, peer), "");
    assert_int_equal(gather_send(&gather, "body", 4), 4);
    assert_int_equal(gather_send(&gather, "more", 4), 4);
    assert_string_equal(received(*state, peer), "head body");
    assert_string_equal(received(*state, peer), "more");

    char large[2000];
    memset(large, 'x', sizeof large);
    gather_hold_next(&gather);
    assert_int_equal(gather_send(&gather, large, sizeof large), sizeof large);
    assert_int_equal(strlen(received(*state, peer)), sizeof large);
    close_pair(&gather, peer);
}

static void a_full_socket_loses_and_repeats_nothing(void **state)
{
    struct gather gather;
    struct buf *sent = buf_new(*state, 1 << 20), *arrived = buf_new(*state, 1 << 20);
    int peer = open_pair(&gather, SOCK_STREAM), refusals = 0, short_writes = 0;
    assert_int_equal(setsockopt(gather.fd, SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int)), 0);
    for (int i = 0; i < 20; i++) {
        const char *head = arena_printf(*state, "head %d", i),
                   *body = arena_printf(*state, "%0*d", 2000 * i + 1, i);
        buf_printf(sent, "%s%s", head, body);
        gather_hold_next(&gather);
        assert_int_equal(gather_send(&gather, head, strlen(head)), strlen(head));
        while (*body) {
            ssize_t taken = gather_send(&gather, body, strlen(body));
            assert_true(taken > 0 || errno == EAGAIN);
            body += taken > 0 ? taken : 0;
            short_writes += taken > 0 && *body;
            refusals += taken < 0;
            if (taken < 0)
                buf_puts(arrived, received(*state, peer));
        }
    }
    for (const char *rest; *(rest = received(*state, peer));)
        buf_puts(arrived, rest);
    assert_true(refusals && short_writes);
    assert_string_equal(buf_text(arrived), buf_text(sent));
    close_pair(&gather, peer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(only_a_held_write_joins_the_next),
        ARENA_TEST(a_full_socket_loses_and_repeats_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
