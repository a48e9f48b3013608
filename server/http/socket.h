/* A listening TCP socket. */
#pragma once

#include "base/error.h"

/* A NULL address is every one, of IPv4 and IPv6. A `*port` of 0 becomes the one chosen. -1 with an error. */
int socket_listen(const char *address, int *port, struct error *error);
