/* Keeps our own CA: its Secret, the caBundle of both webhook configurations, and the certificate in use.
 * Every replica runs one, and compare-and-swap settles their races. */
#pragma once

#include "server/kube/client.h"
#include "server/tls/identity.h"

/* The strings must outlive the keeper. */
struct ca_keeper_options {
    const char *namespace, *name, *webhook_config;
    int64_t ca_lifetime_ms, serving_lifetime_ms;
};

struct ca_keeper;

struct ca_keeper *ca_keeper_start(struct kube *kube, struct identity *identity,
                                  const struct ca_keeper_options *options);
void ca_keeper_stop(struct ca_keeper *keeper);

/* It has published a bundle, and put a certificate to use. That stays true while the API server is away. */
bool ca_keeper_has_published(struct ca_keeper *keeper);
