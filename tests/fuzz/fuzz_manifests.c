/* `shardwarden check`, from YAML to both of its reports. */
#include "base/yaml.h"
#include "server/cli/check_report.h"
#include "tests/fuzz/fuzz.h"

static void exercise(struct arena *arena, struct span input)
{
    struct offline_check offline = {.arena = arena, .namespace = "default"};
    struct error error;
    struct span unused;
    json_object *documents = yaml_read(arena, input, &error);
    if (!documents || !offline_check_documents(&offline, "input", documents, &error))
        return;
    struct buf *text = buf_new(arena, SIZE_MAX / 2), *json = buf_new(arena, SIZE_MAX / 2);
    check_report_text(text, &offline);
    REQUIRE(is_plain_text(text));
    check_report_json(json, &offline);
    REQUIRE(json_find(buf_span(json), "", &unused, &error));
}
