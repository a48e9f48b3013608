#include "server/kube/service.h"

#include <string.h>

#include "base/json.h"
#include "base/json_write.h"
#include "policy/model/keys.h"

#define PORT_NAME "tcp-valkey"

enum {
    TIMEOUT_MS = 2000,
    MAX_BYTES = 1 << 20,
    FORBIDDEN = 403,
};

static const struct json_shape service_shape[] = {{"metadata", NULL}, {"spec", NULL}, {0}};

static bool has_port(json_object *service, int port)
{
    json_object *ports = json_at(service, "spec.ports");
    for (size_t i = 0; i < json_count(ports); i++)
        if (json_int(json_item(ports, i), "targetPort", 0) == port)
            return true;
    return false;
}

static bool has_label(json_object *labels, const char *key, const char *value)
{
    return text_equal(json_text(json_member(labels, key), ""), value);
}

static bool leads_right(json_object *service, const struct kept_service *wanted)
{
    json_object *selector = json_at(service, "spec.selector");
    return has_label(selector, LABEL_CLUSTER, wanted->cluster) &&
           has_label(selector, wanted->selects.key, wanted->selects.value) &&
           has_port(service, wanted->port) &&
           (!wanted->ignores_readiness || json_is_true(service, "spec.publishNotReadyAddresses"));
}

/* A merge patch replaces the whole list. The port that clients dial stays, and so do any that the user added.
 */
static void put_ports(struct buf *out, int target, json_object *present)
{
    json_object *ports = json_at(present, "spec.ports");
    int64_t port = target;
    json_open_array(out, "ports");
    for (size_t i = 0; i < json_count(ports); i++) {
        if (text_equal(json_text(json_item(ports, i), "name"), PORT_NAME))
            port = json_int(json_item(ports, i), "port", target);
        else
            json_put_raw(out, NULL,
                         json_object_to_json_string_ext(json_item(ports, i), JSON_C_TO_STRING_PLAIN));
    }
    json_open_object(out, NULL);
    json_put_text(out, "name", PORT_NAME);
    json_put_int(out, "port", port);
    json_put_int(out, "targetPort", target);
    json_close_object(out);
    json_close_array(out);
}

/* A workload may have been created later, or again. */
static bool has_owners(struct arena *arena, json_object *service, const char *wanted)
{
    struct error error;
    json_object *owners = json_parse(arena, span_of(wanted), NULL, &error);
    json_object *present = json_at(service, "metadata.ownerReferences");
    size_t found = 0;
    for (size_t i = 0; i < json_count(owners); i++)
        for (size_t j = 0; j < json_count(present); j++)
            found +=
                text_equal(json_text(json_item(owners, i), "uid"), json_text(json_item(present, j), "uid"));
    return found == json_count(owners);
}

static void put_spec(struct buf *out, const struct kept_service *wanted, json_object *present)
{
    json_open_object(out, "spec");
    json_open_object(out, "selector");
    json_put_text(out, LABEL_CLUSTER, wanted->cluster);
    json_put_text(out, wanted->selects.key, wanted->selects.value);
    json_close_object(out);
    if (wanted->ignores_readiness)
        json_put_bool(out, "publishNotReadyAddresses", true);
    if (!has_port(present, wanted->port))
        put_ports(out, wanted->port, present);
    json_close_object(out);
}

/* The whole of a new one, or a merge patch to the `present` one: to its owners, or to its spec. */
static const char *body_of(struct arena *arena, const struct kept_service *wanted, json_object *present,
                           bool of_owners)
{
    struct buf *out = buf_new(arena, MAX_BYTES);
    json_open_object(out, NULL);
    json_put_text(out, "apiVersion", "v1");
    json_put_text(out, "kind", "Service");
    json_open_object(out, "metadata");
    json_put_text(out, "name", wanted->name);
    if (present)
        json_put_text(out, "resourceVersion", json_text(present, "metadata.resourceVersion"));
    json_open_object(out, "labels");
    json_put_text(out, LABEL_SERVICE, wanted->cluster);
    json_close_object(out);
    if (!present || of_owners)
        json_put_raw(out, "ownerReferences", wanted->owners);
    json_close_object(out);
    if (!of_owners)
        put_spec(out, wanted, present);
    json_close_object(out);
    return buf_text(out);
}

static enum service_outcome failure_of(const struct kept_service *wanted, const struct kube_answer *answer,
                                       struct error *error)
{
    /* A quota, or another's webhook, forbids in other words. */
    if (answer->status != FORBIDDEN || !strstr(answer->error.text, " cannot ")) {
        error_set(error, "Service %s cannot be kept: %s", wanted->name, answer->error.text);
        return answer->status == FORBIDDEN ? SERVICE_REFUSED : SERVICE_FAILED;
    }
    error_set(error,
              "Service %s cannot be kept. Set the chart's rbac.services to true, or select " LABEL_ROLE
              " in a Service of your own. The API server says: %s",
              wanted->name, answer->error.text);
    return SERVICE_REFUSED;
}

enum service_outcome service_keep(struct kube *kube, struct arena *arena, const struct kept_service *wanted,
                                  bool (*may_write)(const void *context), const void *context,
                                  struct error *error)
{
    const char *all =
        arena_printf(arena, "/api/v1/namespaces/%s/services", kube_escape(arena, wanted->namespace));
    const char *one = arena_printf(arena, "%s/%s", all, kube_escape(arena, wanted->name));
    struct kube_answer answer;
    if (!kube_call(kube, arena, &(struct kube_call){KUBE_GET, one, NULL, service_shape, TIMEOUT_MS},
                   &answer) &&
        !answer.not_found)
        return failure_of(wanted, &answer, error);
    json_object *present = answer.not_found ? NULL : answer.object;
    if (present && !has_label(json_at(present, "metadata.labels"), LABEL_SERVICE, wanted->cluster)) {
        error_set(error,
                  "Service %s is not shardwarden's, so it is left alone, and does not follow a failover. "
                  "Delete or rename "
                  "it, and shardwarden makes its own",
                  wanted->name);
        return SERVICE_REFUSED;
    }
    bool is_right = present && leads_right(present, wanted);
    if (is_right && has_owners(arena, present, wanted->owners))
        return SERVICE_KEPT;
    if (!may_write(context)) {
        error_set(error, "Service %s cannot be kept: the API server is too slow", wanted->name);
        return is_right ? SERVICE_KEPT : SERVICE_FAILED;
    }
    struct kube_call call = {present ? KUBE_MERGE_PATCH : KUBE_CREATE, present ? one : all,
                             body_of(arena, wanted, present, is_right), service_shape, TIMEOUT_MS};
    return kube_call(kube, arena, &call, &answer) || is_right ? SERVICE_KEPT
                                                              : failure_of(wanted, &answer, error);
}
