/* A Kubernetes node. It is called a host here, because Valkey has nodes too. */
#pragma once

#include "policy/model/meta.h"

enum host_presence {
    HOST_UNKNOWN, /* it could not be read: no permission, or no API server */
    HOST_PRESENT,
    HOST_DELETED,
};

/* In place of a heartbeat that may well be readable at the next try. */
#define HEARTBEAT_UNANSWERED (-1)

struct host {
    enum host_presence presence;
    bool forbidden; /* unknown for want of permission, so asking again will not help */
    struct pairs labels;
    bool ready, cordoned, out_of_service;

    const char *boot_id;
};
