/* A scripted TLS peer on loopback that stands where the API server would, for the faults that a real one
 * cannot be made to show on demand. The test's own thread plays it, one request at a time. */
#pragma once

#include "server/kube/client.h"
#include "tests/unit/support/unit.h"

struct api_peer;

struct api_request {
    const char *text; /* head and body */
    struct ssl_st *tls;
    bool streaming;
};

/* It, its folder and its clients end with the arena. */
struct api_peer *api_peer_start(struct arena *arena);

/* Writes a file in the peer's folder, and gives its path. */
const char *api_peer_file(struct api_peer *peer, const char *name, const char *text);

/* A client whose kubeconfig, in that folder, has this YAML for its user. */
struct kube *api_peer_client(struct api_peer *peer, const char *user, struct error *error);

/* Waits for a request that contains `part`. Others stay unanswered, for later. */
struct api_request *api_expect(struct api_peer *peer, const char *part);

/* In a body, ' stands for ". `status` may go on with header lines, as in "429 Wait\r\nRetry-After: 1". */
void api_reply(struct api_request *request, const char *status, const char *body);
void api_stream(struct api_request *request, const char *text);
void api_hang_up(struct api_request *request);

/* Fails the test if `condition` does not come true. */
#define EVENTUALLY(condition)                  \
    for (int tries = 0; !(condition); tries++) \
    api_pause(tries, #condition)
void api_pause(int tries, const char *condition);
