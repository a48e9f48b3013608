/* A kubeconfig, up to the URL that would be dialled. It opens no file, plugin or connection. */
#include <string.h>

#include "server/kube/connection.h"
#include "tests/fuzz/fuzz.h"

static void exercise(struct arena *arena, struct span input)
{
    struct endpoint endpoint = {0};
    struct error error;
    if (!kube_config_parse(arena, &(struct kubeconfig_file){"folder/config", input}, 1, NULL,
                           &endpoint.config, &error))
        return;
    for (size_t i = 0; i < endpoint.config.impersonation_count; i++)
        REQUIRE(!strpbrk(endpoint.config.impersonation[i], "\r\n"));
    if (endpoint_resolve(&endpoint, arena, &error))
        REQUIRE(text_starts_with(endpoint.url, "https://") || text_starts_with(endpoint.url, "http://"));
}
