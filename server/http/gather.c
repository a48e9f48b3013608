#include "server/http/gather.h"

#include <sys/socket.h>

enum {
    MAX_HELD = 1024
};

ssize_t gather_send(struct gather *gather, const void *bytes, size_t length)
{
    bool holds = gather->holds_next && length <= MAX_HELD - gather->held.length;
    gather->holds_next = false;
    if (holds) {
        buf_add(&gather->held, bytes, length);
        return (ssize_t)length;
    }
    for (;;) {
        size_t held = gather->held.length;
        struct iovec parts[] = {{gather->held.data, held}, {(void *)bytes, length}};
        ssize_t sent = sendmsg(gather->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
        if (sent <= 0)
            return sent;
        buf_consume(&gather->held, (size_t)sent);
        if ((size_t)sent > held)
            return sent - (ssize_t)held;
    }
}

static ssize_t push(gnutls_transport_ptr_t gather, const void *bytes, size_t length)
{
    return gather_send(gather, bytes, length);
}

void gather_init(struct gather *gather, int fd)
{
    *gather = (struct gather){.fd = fd, .held = BUF_INIT(MAX_HELD)};
}

void gather_attach(struct gather *gather, gnutls_session_t session)
{
    gnutls_transport_ptr_t receiver, sender;
    gnutls_transport_get_ptr2(session, &receiver, &sender);
    gnutls_transport_set_ptr2(session, receiver, gather);
    gnutls_transport_set_push_function(session, push);
}

void gather_hold_next(struct gather *gather)
{
    gather->holds_next = true;
}

void gather_free(struct gather *gather)
{
    buf_free(&gather->held);
}
