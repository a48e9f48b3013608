/* Does what each message of each case says, and checks again. tests/cases/fixes.yaml says how to read a fix.
 */
#include <json-c/linkhash.h>
#include <regex.h>
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "policy/admission/validate/checks.h"
#include "tests/unit/support/cases.h"
#include "tests/unit/support/json_patch.h"

enum {
    MAX_GROUPS = 10
};

static json_object *readings;
static regex_t *patterns;
static bool *reading_worked;
static bool check_followed[CHECK_COUNT];

/* A finding, as a user sees it. */
struct message {
    enum check_id check;
    const char *field, *fix;
    const char *name; /* of the object, among manifests */
};

struct messages {
    struct message *items;
    size_t count;
};

static enum check_id check_named(const char *id)
{
    enum check_id check = 0;
    while (check < CHECK_COUNT && !text_equal(check_table[check].id, id))
        check++;
    assert_int_not_equal(check, CHECK_COUNT);
    return check;
}

/* Each line but the count of faults is "field: cause; fix [id]". */
static void read_lines(struct arena *arena, const char *text, struct messages *messages)
{
    for (struct span rest = span_of(text); rest.length;) {
        struct span line = span_cut(&rest, '\n');
        (void)span_skip(&line, "- ");
        char *field = arena_strndup(arena, line.at, line.length);
        char *cause = strstr(field, ": "), *fix = strstr(field, "; "), *id = strrchr(field, '[');
        if (!cause || !fix || !id || !text_ends_with(field, "]"))
            continue;
        field[line.length - 1] = *cause = id[-1] = '\0';
        *ARENA_PUSH(arena, messages->items, messages->count) =
            (struct message){check_named(id + 1), field, fix + 2, ""};
    }
}

static struct messages ask(const struct case_file *file)
{
    struct messages messages = {0};
    struct error error;
    json_object *answer = file->manifests ? case_check(file) : case_ask(file, file->mutating, &error);
    json_object *findings = json_member(answer, "findings"), *warnings = json_member(answer, "warnings");
    for (size_t i = 0; i < json_count(findings); i++) {
        json_object *finding = json_item(findings, i);
        *ARENA_PUSH(file->arena, messages.items, messages.count) =
            (struct message){check_named(json_text(finding, "id")), json_text(finding, "field"),
                             json_text(finding, "fix"), json_text(finding, "name")};
    }
    read_lines(file->arena, json_text(answer, "status.message"), &messages);
    for (size_t i = 0; i < json_count(warnings); i++)
        read_lines(file->arena, json_text(json_item(warnings, i), ""), &messages);
    return messages;
}

/* The first step of a field such as `containers[0].env` or `labels[example.com/key]`. */
static const char *take_step(struct arena *arena, struct span *field)
{
    (void)span_skip(field, ".");
    if (span_skip(field, "[")) {
        struct span key = span_cut(field, ']');
        return arena_strndup(arena, key.at, key.length);
    }
    const char *step = arena_strndup(arena, field->at, strcspn(field->at, ".["));
    (void)span_skip(field, step);
    return step;
}

static size_t index_of(const char *step)
{
    int64_t index = 0;
    assert_true(span_to_int(span_of(step), 0, INT32_MAX, &index));
    return (size_t)index;
}

static json_object *child(json_object *parent, const char *step)
{
    return json_object_is_type(parent, json_type_array) ? json_item(parent, index_of(step))
                                                        : json_member(parent, step);
}

static json_object *get(struct arena *arena, json_object *object, const char *field)
{
    for (struct span rest = span_of(field); object && rest.length;)
        object = child(object, take_step(arena, &rest));
    return object;
}

/* A NULL value removes the field. */
static void put(struct arena *arena, json_object *object, const char *field, json_object *value)
{
    struct span rest = span_of(field);
    const char *step = take_step(arena, &rest);
    for (; rest.length; step = take_step(arena, &rest)) {
        if (!child(object, step))
            json_object_object_add(object, step, json_object_new_object());
        object = child(object, step);
    }
    value = json_object_get(json_merged(arena, value, NULL));
    if (!json_object_is_type(object, json_type_array) && !value)
        json_object_object_del(object, step);
    else if (!json_object_is_type(object, json_type_array))
        json_object_object_add(object, step, value);
    else if (value)
        json_object_array_put_idx(object, index_of(step), value);
    else
        json_object_array_del_idx(object, index_of(step), 1);
}

/* One fix, being followed. */
struct attempt {
    struct arena *arena;
    struct case_file file;
    const struct message *message;
    const char *words;
    regmatch_t groups[MAX_GROUPS];
    json_object *object; /* that the message is about; for a scale, the workload */
    json_object *others; /* the rest of its cluster's workloads */
    json_object *stored; /* what it was before, or NULL if it is new */
};

static bool is_scale(const struct case_file *file)
{
    return text_equal(json_text(file->review, "request.subResource"), "scale");
}

static void find_objects(struct attempt *attempt)
{
    const struct case_file *file = &attempt->file;
    if (!file->manifests) {
        attempt->object = is_scale(file) ? file->workload : json_at(file->review, "request.object");
        attempt->stored = is_scale(file) ? json_merged(attempt->arena, file->workload, NULL)
                                         : json_at(file->review, "request.oldObject");
        attempt->others = file->others;
        return;
    }
    attempt->others = json_adopt(attempt->arena, json_object_new_array());
    for (size_t i = 0; i < json_count(file->manifests); i++) {
        json_object *object = json_item(file->manifests, i);
        bool is_named = text_equal(json_text(object, "metadata.name"), attempt->message->name);
        if (is_named && !text_equal(json_text(object, "kind"), "ConfigMap") &&
            !text_equal(json_text(object, "kind"), "Secret"))
            attempt->object = object;
        else if (json_at(object, "spec.selector") && json_at(object, "spec.template") &&
                 strstr(json_object_to_json_string(object), "shardwarden.io"))
            json_object_array_add(attempt->others, json_object_get(object));
    }
}

/* With $field, and $1 to $9, filled in. */
static const char *expand(const struct attempt *attempt, const char *text)
{
    const char *result = "";
    for (struct span rest = span_of(text); rest.length;) {
        struct span part = {rest.at, 1};
        if (span_skip(&rest, "$field")) {
            part = span_of(attempt->message->field);
        } else if (rest.at[0] == '$' && rest.at[1] >= '1' && rest.at[1] <= '9') {
            regmatch_t group = attempt->groups[rest.at[1] - '0'];
            part = (struct span){attempt->words + group.rm_so, (size_t)(group.rm_eo - group.rm_so)};
            rest = span_of(rest.at + 2);
        } else {
            rest = span_of(rest.at + 1);
        }
        result = arena_printf(attempt->arena, "%s%.*s", result, SPAN_ARGS(part));
    }
    return result;
}

/* A setting is changed where it stands, and otherwise added to the pods' annotations. */
static const char *field_of_setting(struct arena *arena, json_object *object, const char *key)
{
    static const char *const maps[] = {"metadata.annotations", "spec.template.metadata.labels"};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        if (json_member(json_at(object, maps[i]), key))
            return arena_printf(arena, "%s[%s]", maps[i], key);
    return arena_printf(arena, "%smetadata.annotations[%s]",
                        json_at(object, "spec.template") ? "spec.template." : "", key);
}

static const struct setting *setting_of_field(struct arena *arena, const char *field)
{
    struct span key = span_of(strrchr(field, '['));
    return setting_find(key.length ? take_step(arena, &key) : field);
}

static json_object *value_for(const struct attempt *attempt, const char *field, json_object *written,
                              json_object *found)
{
    struct arena *arena = attempt->arena;
    const char *text = json_text(written, "");
    if (!text)
        return written;
    if (text_equal(text, "$stored"))
        return get(arena,
                   is_scale(&attempt->file) && text_equal(field, "spec.replicas")
                       ? json_at(attempt->file.review, "request.oldObject")
                       : attempt->stored,
                   field);
    if (text_equal(text, "$value"))
        return found;
    if (text_equal(text, "$listed")) {
        json_object *list = json_adopt(arena, json_object_new_array());
        json_object_array_add(list, json_object_get(found));
        return list;
    }
    text = expand(attempt, text_equal(text, "$quoted") ? json_object_get_string(found) : text);
    return json_adopt(arena, text_equal(field, "spec.replicas")
                                 ? json_object_new_int64((int64_t)index_of(text))
                                 : json_object_new_string(text));
}

/* A chart gives all its workloads the settings that they must agree on. */
static void set_fields(const struct attempt *attempt, json_object *fields, bool is_stored)
{
    struct arena *arena = attempt->arena;
    json_object *found = json_merged(arena, get(arena, attempt->object, attempt->message->field), NULL);
    struct json_object_iter member;
    json_object_object_foreachC(fields, member)
    {
        const char *key = expand(attempt, member.key);
        const char *field = setting_find(key) ? field_of_setting(arena, attempt->object, key) : key;
        const struct setting *setting = setting_of_field(arena, field);
        json_object *value = json_merged(arena, value_for(attempt, field, member.val, found), NULL);
        bool of_scale = is_scale(&attempt->file) && text_equal(field, "spec.replicas");
        put(arena, of_scale ? json_at(attempt->file.review, "request.object") : attempt->object, field,
            value);
        if (is_stored)
            put(arena, attempt->stored, field, value);
        for (size_t i = 0; setting && setting->shared && i < json_count(attempt->others); i++)
            put(arena, json_item(attempt->others, i), field, value);
    }
}

static void set_in_others(const struct attempt *attempt, json_object *by_name)
{
    for (size_t i = 0; i < json_count(attempt->others); i++) {
        struct attempt other = *attempt;
        other.object = json_item(attempt->others, i);
        json_object *fields = json_member(by_name, json_text(other.object, "metadata.name"));
        if (fields)
            set_fields(&other, fields, false);
    }
}

static void create_again(struct attempt *attempt)
{
    struct case_file *file = &attempt->file;
    attempt->stored = NULL;
    if (file->manifests)
        return;
    json_object *request = json_member(file->review, "request");
    if (is_scale(file))
        put(attempt->arena, attempt->object, "spec.replicas", json_at(request, "object.spec.replicas"));
    put(attempt->arena, request, "operation", json_adopt(attempt->arena, json_object_new_string("CREATE")));
    put(attempt->arena, request, "object", attempt->object);
    put(attempt->arena, request, "oldObject", NULL);
    put(attempt->arena, request, "subResource", NULL);
    file->workload = NULL;
    attempt->object = json_member(request, "object");
}

static void act(struct attempt *attempt, const char *action)
{
    struct case_file *file = &attempt->file;
    json_object *request = json_member(file->review, "request");
    struct error error;
    if (text_equal(action, "undo")) {
        put(attempt->arena, request, "object", json_member(request, "oldObject"));
    } else if (text_equal(action, "create-again")) {
        create_again(attempt);
    } else if (text_equal(action, "start-afresh")) {
        create_again(attempt);
        file->record = file->others = NULL;
    } else if (text_equal(action, "mutate")) {
        (void)case_patch(file, case_ask(file, true, &error));
    } else if (text_equal(action, "drop-last")) {
        size_t last = json_count(file->manifests) - 1;
        if (json_item(file->manifests, last) != attempt->object)
            json_object_array_del_idx(file->manifests, last, 1);
    } else if (action) {
        fail_msg("there is no action %s", action);
    }
}

/* The field that the API server would refuse to change, or NULL. */
static const char *find_immutable(const struct attempt *attempt, json_object *before)
{
    static const char *const fields[] = {"apiVersion", "metadata.name", "spec.selector",
                                         "spec.podManagementPolicy", "spec.volumeClaimTemplates"};
    for (size_t i = 0; i < COUNT_OF(fields) && attempt->stored; i++)
        if (!json_object_equal(json_at(attempt->object, fields[i]), json_at(before, fields[i])))
            return fields[i];
    return NULL;
}

static bool is_listed(json_object *ids, enum check_id check)
{
    for (size_t i = 0; i < json_count(ids); i++)
        if (text_equal(json_text(json_item(ids, i), ""), check_table[check].id))
            return true;
    return false;
}

/* NULL, or what is wrong after the fix. */
static const char *find_fault(const struct attempt *attempt, const struct messages *before,
                              json_object *reading)
{
    const struct message *mended = attempt->message;
    struct messages after = ask(&attempt->file);
    for (size_t i = 0; i < after.count; i++) {
        const struct message *message = &after.items[i];
        bool was_there = false;
        for (size_t j = 0; j < before->count; j++)
            was_there |= &before->items[j] != mended && before->items[j].check == message->check &&
                         text_equal(before->items[j].field, message->field) &&
                         text_equal(before->items[j].name, message->name);
        if (!was_there && !is_listed(json_member(reading, "leaves"), message->check))
            return arena_printf(attempt->arena, "%s: %s [%s]", message->field, message->fix,
                                check_table[message->check].id);
    }
    return NULL;
}

static const char *try_reading(struct attempt *attempt, const char *path, const struct messages *before,
                               json_object *reading)
{
    attempt->file = case_load(attempt->arena, path);
    find_objects(attempt);
    json_object *untouched = json_merged(attempt->arena, attempt->object, NULL);
    if (json_member(reading, "record"))
        attempt->file.record =
            json_merged(attempt->arena, attempt->file.record, json_member(reading, "record"));
    if (json_member(reading, "first"))
        set_fields(attempt, json_member(reading, "first"), true);
    if (json_member(reading, "set"))
        set_fields(attempt, json_member(reading, "set"), false);
    if (json_member(reading, "others"))
        set_in_others(attempt, json_member(reading, "others"));
    if (json_member(reading, "add"))
        json_object_array_add(
            attempt->file.others,
            json_object_get(json_merged(attempt->arena, attempt->object, json_member(reading, "add"))));
    const char *immutable = json_text(reading, "do") ? NULL : find_immutable(attempt, untouched);
    act(attempt, json_text(reading, "do"));
    return immutable ? arena_printf(attempt->arena, "%s cannot change", immutable)
                     : find_fault(attempt, before, reading);
}

/* Where the words leave a value to the user, there may be several readings, and one must work. */
static bool follow(const char *path, const struct messages *before, const struct message *message,
                   const char *words)
{
    struct arena arena = {0};
    const char *faults = "";
    bool works = false;
    for (size_t i = 0; i < json_count(readings) && !works; i++) {
        struct attempt attempt = {.arena = &arena, .message = message, .words = words};
        if (regexec(&patterns[i], words, MAX_GROUPS, attempt.groups, 0) != 0)
            continue;
        const char *fault = try_reading(&attempt, path, before, json_item(readings, i));
        works = !fault;
        reading_worked[i] |= works;
        faults = arena_join(&arena, faults, "\n    then ", fault ? fault : "");
    }
    if (!works)
        print_error("[%s] %s\n    then %s\n", check_table[message->check].id, words,
                    *faults ? faults : "what? Add these words to tests/cases/fixes.yaml");
    arena_free(&arena);
    return works;
}

/* "to 6 or 8" is two fixes. */
static bool follow_each_number(struct arena *arena, const char *path, const struct messages *before,
                               const struct message *message, const char *words)
{
    static const char digits[] = "0123456789";
    const char *joint = strstr(words, " or "), *first = joint;
    while (joint && first > words && strchr(digits, first[-1]))
        first--;
    size_t length = joint ? strspn(joint + strlen(" or "), digits) : 0;
    if (first == joint || !length)
        return follow(path, before, message, words);
    const char *second = joint + strlen(" or ");
    bool works = follow(path, before, message,
                        arena_printf(arena, "%.*s%s", (int)(joint - words), words, second + length));
    return follow(path, before, message,
                  arena_printf(arena, "%.*s%s", (int)(first - words), words, second)) &&
           works;
}

static void every_fix_passes(void **path)
{
    struct arena arena = {0};
    struct case_file file = case_load(&arena, *path);
    struct messages before = ask(&file);
    bool all_work = true;
    for (size_t i = 0; i < before.count; i++) {
        const char *start = before.items[i].fix;
        for (const char *at = start; start; at++) {
            if (*at && !text_starts_with(at, ", or ") && !text_starts_with(at, "; or "))
                continue;
            all_work &= follow_each_number(&arena, *path, &before, &before.items[i],
                                           arena_strndup(&arena, start, (size_t)(at - start)));
            start = *at ? at + strlen(", or ") : NULL;
        }
        check_followed[before.items[i].check] = true;
    }
    arena_free(&arena);
    assert_true(all_work);
}

static void every_check_has_had_its_fix_followed(void **state)
{
    const char *missing = "";
    for (enum check_id check = 0; check < CHECK_COUNT; check++)
        missing = check_followed[check] ? missing : arena_join(*state, missing, ", ", check_table[check].id);
    if (*missing)
        fail_msg("no file under tests/cases brings about: %s", missing);
}

static void every_reading_is_of_use(void **state)
{
    const char *idle = "";
    for (size_t i = 0; i < json_count(readings); i++)
        idle = reading_worked[i] ? idle
                                 : arena_join(*state, idle, "\n", json_text(json_item(readings, i), "says"));
    if (*idle)
        fail_msg("no case is mended by:\n%s", idle);
}

static void release_pattern(void *pattern)
{
    regfree(pattern);
}

int main(void)
{
    struct arena arena = {0};
    struct error error;
    readings = json_item(yaml_read(&arena, span_of(unit_read(&arena, "tests/cases/fixes.yaml")), &error), 0);
    if (!readings)
        fail_msg("%s", error.text);
    patterns = ARENA_NEW(&arena, regex_t, json_count(readings));
    reading_worked = ARENA_NEW(&arena, bool, json_count(readings));
    for (size_t i = 0; i < json_count(readings); i++) {
        const char *pattern = arena_printf(&arena, "^%s$", json_text(json_item(readings, i), "says"));
        assert_int_equal(regcomp(&patterns[i], pattern, REG_EXTENDED), 0);
        arena_defer(&arena, release_pattern, &patterns[i]);
    }
    const struct CMUnitTest afterwards[] = {
        ARENA_TEST(every_check_has_had_its_fix_followed),
        ARENA_TEST(every_reading_is_of_use),
    };
    int failed = cases_run("fixes", every_fix_passes);
    failed += cmocka_run_group_tests(afterwards, NULL, NULL);
    arena_free(&arena);
    return failed != 0;
}
