#include "server/tls/secret.h"

#include "base/base64.h"
#include "base/clock.h"
#include "base/json_write.h"
#include "base/memory.h"

#define FORMAT "1"

enum {
    MAX_SECRET = 2 << 20
};

static const struct {
    const char *key;
    size_t offset;
} fields[] = {
    {"ca.crt", offsetof(struct authority, bundle)},
    {"tls.crt", offsetof(struct authority, serving.certificate)},
    {"tls.key", offsetof(struct authority, serving.key)},
    {"signer.crt", offsetof(struct authority, signer.certificate)},
    {"signer.key", offsetof(struct authority, signer.key)},
    {"next.crt", offsetof(struct authority, next.certificate)},
    {"next.key", offsetof(struct authority, next.key)},
};

static const char *path_of(struct arena *arena, const struct ca_secret *secret, bool with_name)
{
    return arena_printf(arena, "/api/v1/namespaces/%s/secrets%s%s", kube_escape(arena, secret->namespace),
                        with_name ? "/" : "", with_name ? kube_escape(arena, secret->name) : "");
}

static const char *decode(struct arena *arena, json_object *data, const char *key)
{
    struct span text;
    return base64_decode(arena, span_of(json_text(json_member(data, key), "")), &text) && text.length
               ? text.at
               : NULL;
}

bool ca_secret_read(struct kube *kube, struct arena *arena, struct ca_secret *secret,
                    struct kube_answer *answer)
{
    if (!kube_call(kube, arena, &(struct kube_call){.path = path_of(arena, secret, true)}, answer) &&
        !answer->not_found)
        return error_wrap(&answer->error, "cannot read the Secret %s", secret->name);
    json_object *data = json_member(answer->object, "data");
    const char *format = decode(arena, data, "format");
    secret->metadata = json_member(answer->object, "metadata");
    secret->from_later_release = format && !text_equal(format, FORMAT);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *(const char **)((char *)&secret->authority + fields[i].offset) = decode(arena, data, fields[i].key);
    secret->authority.retire_ms = timestamp_parse(decode(arena, data, "retire-at"));
    return true;
}

static void encode(struct arena *arena, struct buf *out, const char *key, const char *text)
{
    if (text)
        json_put_text(out, key, base64_encode(arena, span_of(text)));
}

bool ca_secret_write(struct kube *kube, struct arena *arena, const struct ca_secret *secret,
                     struct kube_answer *answer)
{
    struct buf *out = buf_new(arena, MAX_SECRET);
    json_open_object(out, NULL);
    if (secret->metadata) {
        json_put_raw(out, "metadata", json_object_to_json_string(secret->metadata));
    } else {
        json_open_object(out, "metadata");
        json_put_text(out, "name", secret->name);
        json_put_raw(out, "labels", "{\"app.kubernetes.io/managed-by\":\"shardwarden\"}");
        json_close_object(out);
    }
    json_open_object(out, "data");
    encode(arena, out, "format", FORMAT);
    encode(arena, out, "retire-at", timestamp_format(secret->authority.retire_ms, 3).text);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        encode(arena, out, fields[i].key,
               *(const char *const *)((const char *)&secret->authority + fields[i].offset));
    json_close_object(out);
    json_close_object(out);
    struct kube_call call = {
        .verb = secret->metadata ? KUBE_UPDATE : KUBE_CREATE,
        .path = path_of(arena, secret, secret->metadata != NULL),
        .body = buf_text(out),
    };
    return kube_call(kube, arena, &call, answer) ||
           error_wrap(&answer->error, "cannot write the Secret %s", secret->name);
}
