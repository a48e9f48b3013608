#include "policy/admission/request.h"

static void read_resource(struct json_reader *reader, struct arena *arena, struct request *request)
{
    struct span key;
    request->group = request->resource = NULL;
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (json_is(key, "group"))
            request->group = json_read_copy(reader, arena);
        else if (json_is(key, "resource"))
            request->resource = json_read_copy(reader, arena);
        else
            json_read_skip(reader);
}

static void read_object(struct json_reader *reader, struct arena *arena, const struct json_shape *shape,
                        struct request *request)
{
    request->object_type = json_read_type(reader);
    if (shape)
        request->object = json_keep(reader, arena, shape);
    else
        original_read(reader, arena, &request->original);
}

static void read_request(struct json_reader *reader, struct arena *arena, const struct json_shape *shape,
                         struct request *request)
{
    struct span key;
    *request = (struct request){0};
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (json_is(key, "uid"))
            request->uid = json_read_copy(reader, arena);
        else if (json_is(key, "namespace"))
            request->namespace = json_read_copy(reader, arena);
        else if (json_is(key, "name"))
            request->name = json_read_copy(reader, arena);
        else if (json_is(key, "resource"))
            read_resource(reader, arena, request);
        else if (json_is(key, "subResource"))
            request->subresource = json_read_copy(reader, arena);
        else if (json_is(key, "operation"))
            request->operation = json_read_copy(reader, arena);
        else if (json_is(key, "object"))
            read_object(reader, arena, shape, request);
        else if (shape && json_is(key, "oldObject"))
            request->old = json_keep(reader, arena, shape);
        else if (shape && json_is(key, "userInfo"))
            request->user = json_read_member_copy(reader, arena, "username");
        else if (json_is(key, "dryRun"))
            request->dry_run = json_is(json_read_skip(reader), "true");
        else
            json_read_skip(reader);
}

bool request_read(struct arena *arena, struct span body, const struct json_shape *shape,
                  struct request *request, struct error *error)
{
    struct json_reader reader = json_read_open(body, error);
    struct span key;
    bool is_v1 = false, is_review = false;
    *request = (struct request){0};
    for (bool more = json_read_first_key(&reader, &key); more; more = json_read_next_key(&reader, &key))
        if (json_is(key, "apiVersion"))
            is_v1 = json_is(json_read_text(&reader), "admission.k8s.io/v1");
        else if (json_is(key, "kind"))
            is_review = json_is(json_read_text(&reader), "AdmissionReview");
        else if (json_is(key, "request"))
            read_request(&reader, arena, shape, request);
        else
            json_read_skip(&reader);
    return json_read_close(&reader) &&
           ((is_v1 && is_review) ||
            error_set(error, "the body must be an AdmissionReview of admission.k8s.io/v1"));
}
