/* Runs a kubeconfig's exec credential plugin. */
#pragma once

#include "server/kube/config.h"

/* The `status` of the ExecCredential that it printed, owned by the arena; NULL with an error. */
json_object *exec_plugin_run(struct arena *arena, const struct kube_config *config, struct error *error);
