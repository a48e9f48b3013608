/* Reads what a command needs to know of the member that its operand names. */
#pragma once

#include "policy/model/workload.h"
#include "server/cli/dialogue.h"
#include "server/cli/status_fetch.h"

struct member {
    struct status_query query; /* its namespace and cluster */
    const struct pod *pod;     /* as first seen */
    const struct workload *workload;
};

/* Connects, and finds the pod and its workload, which last as long as the dialogue. False has ended the
 * dialogue. Call member_close either way. */
bool member_open(struct member *member, struct dialogue *dialogue);
void member_close(struct member *member);

/* Opens the command's JSON object, and names the member in it. */
void member_open_json(const struct member *member, const struct options *options, struct buf *json);

/* The cluster's record if it is shown to be fresh. Otherwise NULL, with the cause in `doubt`. */
const struct record *member_record(struct member *member, struct arena *arena, const char **doubt);

/* The same, after giving the reconciler some seconds to show that it lives. NULL has ended the dialogue. */
const struct record *member_await_record(struct member *member, struct dialogue *dialogue,
                                         struct arena *arena);

/* The pods of the namespace that match `selector`, which may be "". */
bool member_list_pods(struct member *member, struct arena *arena, const char *selector,
                      const struct pod ***pods, size_t *count, struct kube_answer *answer);
