/* The text of a command together with the scripts that it names, where those are in the input. Every branch
 * of a script is in it, taken or not. */
#pragma once

#include "policy/admission/validate/traits.h"
#include "policy/offline/given.h"

struct script {
    const char *text;   /* without comment lines, and with continued lines joined; it may hold secrets */
    const char *origin; /* such as "key init.sh of ConfigMap cache"; NULL for the command itself */
};

/* `command` and `arguments` are JSON arrays or NULL. The first script is the command. Returns the count. */
size_t scripts_read(struct reading *reading, const struct container *container, json_object *command,
                    json_object *arguments, struct script **scripts);

/* Looks for `state_probe` in the probes' scripts, unless their commands have shown it. */
void scripts_find_state_probe(struct arena *arena, const struct subject *subject, struct traits *traits);
