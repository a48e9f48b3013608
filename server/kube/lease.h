/* Leader election by a Lease, on a thread of its own. */
#pragma once

#include "server/kube/client.h"

/* A standby takes over a Lease that it has seen unchanged for the duration. The holder stops acting well
 * before that: LEASE_TRUST_MS after it sent its last successful renewal. */
enum {
    LEASE_DURATION_MS = 6000,
    LEASE_TRUST_MS = 5000,
    LEASE_RENEW_MS = 1000,
    LEASE_MISSED_MS = 3000 /* without a renewal */
};

struct lease;

struct lease *lease_start(struct kube *kube, const char *namespace, const char *name);

/* Gives the Lease up, so that a standby takes it at once. Stop acting first. After lease_resign,
 * lease_is_held may still be asked; lease_stop resigns too, and frees it. */
void lease_resign(struct lease *lease);
void lease_stop(struct lease *lease);

/* Cheap and safe from any thread: ask before every action. */
bool lease_is_held(struct lease *lease);

/* For how long no renewal has been missed. After one, the cache and the kubelets may have news to catch up
 * on. */
int64_t lease_unbroken_ms(struct lease *lease);

/* Whether we were its last holder, for all that we know. That stays so while the API server is away. */
bool lease_was_ours_last(struct lease *lease);

/* While abstaining it gives the Lease up, and does not take it. Stop acting first. */
void lease_abstain(struct lease *lease, bool abstaining);
