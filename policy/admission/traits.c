#include "policy/admission/traits.h"

#include <string.h>

#include "base/buf.h"
#include "base/memory.h"

static const struct json_shape probe_shape[] = {{"exec", NULL}, {0}};
static const struct json_shape env_shape[] = {{"name", NULL}, {"value", NULL}, {0}};
static const struct json_shape env_from_shape[] = {{"prefix", NULL}, {0}};
const struct json_shape traits_container_shape[] = {
    {"command", NULL},
    {"args", NULL},
    {"env", env_shape},
    {"envFrom", env_from_shape},
    {"readinessProbe", probe_shape},
    {"startupProbe", probe_shape},
    {0},
};

static const char *container_field(struct arena *arena, size_t index, const char *member)
{
    return arena_printf(arena, "spec.template.spec.containers[%zu].%s", index, member);
}

static void add_words(struct buf *line, json_object *words)
{
    for (size_t i = 0; i < json_count(words); i++) {
        const char *word = json_text(json_item(words, i), "");
        buf_puts(line, word ? word : "");
        buf_puts(line, " ");
    }
}

static const char *find_state_probe(struct arena *arena, json_object *containers, struct buf *line)
{
    static const char *const probes[] = {"readinessProbe", "startupProbe"};
    for (size_t i = 0; i < json_count(containers); i++) {
        for (size_t j = 0; j < COUNT_OF(probes); j++) {
            buf_clear(line);
            add_words(line, json_at(json_member(json_item(containers, i), probes[j]), "exec.command"));
            if (strstr(buf_text(line), "cluster_state"))
                return container_field(arena, i, probes[j]);
        }
    }
    return NULL;
}

/* What a container shows of cluster mode, from the weakest sign to the strongest. */
enum mode {
    MODE_UNSEEN,
    MODE_OFF,
    MODE_MAYBE_ON
};

static enum mode stronger(enum mode a, enum mode b)
{
    return a > b ? a : b;
}

static enum mode mode_of_value(const char *value)
{
    value += strspn(value, " \t=\"'\\\n");
    bool is_no = strncasecmp(value, "no", 2) == 0 && strchr(" \t\n\"';\\", value[2]);
    return is_no ? MODE_OFF : MODE_MAYBE_ON;
}

static enum mode mode_in_text(const char *text)
{
    static const char option[] = "cluster-enabled";
    enum mode mode = MODE_UNSEEN;
    for (const char *at = strstr(text, option); at; at = strstr(at + 1, option))
        mode = stronger(mode, mode_of_value(at + strlen(option)));
    return mode;
}

static enum mode mode_in_env(json_object *env)
{
    enum mode mode = MODE_UNSEEN;
    for (size_t i = 0; i < json_count(env); i++) {
        const char *name = json_text(json_item(env, i), "name"),
                   *value = json_text(json_item(env, i), "value");
        if (text_equal(name, "VALKEY_CLUSTER_ENABLED") || text_equal(name, "REDIS_CLUSTER_ENABLED"))
            mode = stronger(mode, mode_of_value(value ? value : ""));
        else if (text_ends_with(name, "_EXTRA_FLAGS"))
            mode = stronger(mode, value ? mode_in_text(value) : MODE_MAYBE_ON);
    }
    return mode;
}

/* A server that is started with flags alone reads no file, so cluster mode is off unless a flag turns it on.
 */
static bool shows_whole_configuration(json_object *container, const char *line)
{
    struct span rest = span_of(line), program = span_cut(&rest, ' ');
    const char *slash = memrchr(program.at, '/', program.length);
    if (slash)
        program = (struct span){slash + 1, (size_t)(program.at + program.length - slash - 1)};
    /* Without a command, the image's entry point may add flags from the environment. */
    bool hidden_flags =
        !json_count(json_member(container, "command")) && json_count(json_member(container, "envFrom"));
    return (span_is(program, "valkey-server") || span_is(program, "redis-server")) && !hidden_flags &&
           (rest.length == 0 || span_skip(&rest, "--")) && !strstr(line, "--include") && !strstr(line, " $(");
}

static const char *find_cluster_mode_off(struct arena *arena, json_object *containers, struct buf *line)
{
    const char *field = NULL;
    for (size_t i = 0; i < json_count(containers); i++) {
        json_object *container = json_item(containers, i), *args = json_member(container, "args");
        buf_clear(line);
        add_words(line, json_member(container, "command"));
        add_words(line, args);
        enum mode in_words = mode_in_text(buf_text(line)),
                  in_env = mode_in_env(json_member(container, "env"));
        if (stronger(in_words, in_env) == MODE_MAYBE_ON)
            return NULL;
        if (!field && (in_words == MODE_OFF || shows_whole_configuration(container, buf_text(line))))
            field = container_field(arena, i, json_count(args) ? "args" : "command");
        else if (!field && in_env == MODE_OFF)
            field = container_field(arena, i, "env");
    }
    return field;
}

static bool surges(json_object *strategy)
{
    json_object *surge = json_at(strategy, "rollingUpdate.maxSurge");
    return !text_equal(json_text(strategy, "type"), "Recreate") && json_int(surge, "", 1) != 0 &&
           !text_equal(json_text(surge, ""), "0%");
}

struct traits *traits_decode(struct arena *arena, json_object *workload)
{
    json_object *spec = json_at(workload, "spec.template.spec"),
                *containers = json_member(spec, "containers");
    struct traits *traits = ARENA_NEW(arena, struct traits, 1);
    struct buf line = BUF_INIT(1 << 20);
    traits->starts_in_order = !text_equal(json_text(workload, "spec.podManagementPolicy"), "Parallel");
    traits->surges = surges(json_at(workload, "spec.strategy"));
    traits->state_probe = find_state_probe(arena, containers, &line);
    traits->cluster_mode_off = find_cluster_mode_off(arena, containers, &line);
    traits->host_limit = scheduling_host_limit(arena, spec);
    scheduling_decode_template(arena, spec, &traits->scheduling);
    buf_free(&line);
    return traits;
}
