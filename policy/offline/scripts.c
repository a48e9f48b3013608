#include "policy/offline/scripts.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "policy/startup/files.h"

enum {
    MAX_SCRIPTS = 16
};

static const char *without_comments(struct reading *reading, const char *text)
{
    struct buf *out = reading_buffer(reading);
    for (struct span rest = span_of(text); rest.length && reading_spend(reading, 1);) {
        struct span line = span_trim(span_cut(&rest, '\n'));
        if (!line.length || *line.at == '#')
            continue;
        bool continues = line.at[line.length - 1] == '\\';
        reading_add(reading, out, (struct span){line.at, line.length - continues});
        buf_puts(out, continues ? " " : "\n");
    }
    return buf_text(out);
}

static bool is_name_letter(char letter)
{
    return isalnum((unsigned char)letter) || (letter && strchr("._-", letter));
}

/* A script's directory is often in a variable, so its name alone will do. Any other file needs its path. */
static bool names_file(struct reading *reading, const char *text, const char *path)
{
    const char *name =
        text_ends_with(path, ".sh") || text_ends_with(path, ".py") ? strrchr(path, '/') + 1 : path;
    if (!reading_spend(reading, strlen(text) / 16))
        return false;
    for (const char *at = text; (at = strstr(at, name)) && reading_spend(reading, 1); at++)
        if ((at == text || !is_name_letter(at[-1])) && !is_name_letter(at[strlen(name)]))
            return true;
    return false;
}

static void add_words(struct reading *reading, struct buf *line, json_object *words)
{
    for (size_t i = 0; i < json_count(words); i++) {
        reading_add(reading, line, span_of(json_text(json_item(words, i), "")));
        buf_puts(line, " ");
    }
}

size_t scripts_read(struct reading *reading, const struct container *container, json_object *command,
                    json_object *arguments, struct script **scripts)
{
    struct buf *line = reading_buffer(reading);
    add_words(reading, line, command);
    add_words(reading, line, arguments);
    size_t count = 0;
    *scripts = NULL;
    *ARENA_PUSH(reading->arena, *scripts, count) =
        (struct script){without_comments(reading, buf_text(line)), NULL};
    const char **paths = NULL;
    size_t path_count = line->length ? files_below(reading, container, "", &paths) : 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < path_count && count < MAX_SCRIPTS; j++) {
            if (!paths[j] || text_ends_with(paths[j], ".conf") ||
                !names_file(reading, (*scripts)[i].text, paths[j]))
                continue;
            struct file file = files_read(reading, container, paths[j]);
            paths[j] = NULL;
            if (file.is_known && file.origin)
                *ARENA_PUSH(reading->arena, *scripts, count) =
                    (struct script){without_comments(reading, file.text), file.origin->description};
        }
    }
    return count;
}

/* A test in the middle of a script decides nothing unless the script ends on it. */
static bool ends_on_the_state(const char *text)
{
    const char *state = strstr(text, "state:ok"), *rest = state ? strchr(state, '\n') : NULL;
    return state &&
           (!rest || !rest[1] || memmem(state, (size_t)(rest - state), "|| exit", strlen("|| exit")));
}

static json_object *wrap(const char *key, json_object *value)
{
    json_object *wrapper = memory_checked(key ? json_object_new_object() : json_object_new_array());
    if ((key ? json_object_object_add(wrapper, key, value) : json_object_array_add(wrapper, value)) != 0)
        memory_exhausted();
    return wrapper;
}

/* Validation is shown a container whose probe has the script in place of its name. */
static bool reads_state(struct arena *arena, const struct script *scripts, size_t count, bool *is_strict)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = arena_join(arena, text, "", scripts[i].text);
    json_object *command = wrap(NULL, memory_checked(json_object_new_string(text)));
    json_object *containers =
        json_adopt(arena, wrap(NULL, wrap("readinessProbe", wrap("exec", wrap("command", command)))));
    bool reads = commands_find_state_probe(arena, containers, is_strict) != NULL;
    *is_strict &= count == 2 && ends_on_the_state(text);
    return reads;
}

void scripts_find_state_probe(struct arena *arena, const struct subject *subject, struct traits *traits)
{
    static const char *const probes[] = {"readinessProbe", "startupProbe"};
    struct reading reading = given_reading(arena, subject);
    if (traits->state_probe)
        return;
    for (size_t i = 0; i < reading.spec->container_count; i++) {
        for (size_t j = 0; j < COUNT_OF(probes) && !traits->state_probe_is_strict; j++) {
            json_object *probe =
                json_member(json_item(json_member(subject->spec, "containers"), i), probes[j]);
            struct script *scripts;
            size_t count = probe ? scripts_read(&reading, &reading.spec->containers[i],
                                                json_at(probe, "exec.command"), NULL, &scripts)
                                 : 0;
            if (count > 1 && reads_state(arena, scripts, count, &traits->state_probe_is_strict))
                traits->state_probe =
                    arena_printf(arena, "%s.containers[%zu].%s", subject->field, i, probes[j]);
        }
    }
}
