#include "server/http/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static int listen_at(const char *text, int *port)
{
    union address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)*port)}};
    socklen_t length = sizeof address.v6;
    if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) != 1) {
        address.v4.sin_family = AF_INET;
        length = sizeof address.v4;
        if (inet_pton(AF_INET, text, &address.v4.sin_addr) != 1) {
            errno = EINVAL;
            return -1;
        }
    }
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address.any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, &address.any, length) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &length) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    *port = ntohs(address.v4.sin_port);
    return fd;
}

int socket_listen(const char *address, int *port, struct error *error)
{
    int fd = listen_at(address ? address : "::", port);
    if (fd < 0 && !address && errno != EADDRINUSE)
        fd = listen_at("0.0.0.0", port);
    if (fd < 0)
        error_set(error, "cannot listen on %s port %d: %s", address ? address : "any address,", *port,
                  errno == EINVAL ? "that is not an IP address" : strerror(errno));
    return fd;
}
