#include "server/cli/status_render.h"

#include <string.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "policy/model/keys.h"

enum {
    INDENT = 2,
    GAP = 2,
    LIST_GAP = 3,     /* as kubectl has, unless a line would wrap */
    MOST_LOSSES = 12, /* of one kind; past that, those that are survived share a line */
    WIDEST_LABEL = 24
};

enum column {
    NAMESPACE,
    NAME,
    PHASE,
    SHARDS,
    UP,
    SURVIVES,
    NOTES,
    COLUMN_COUNT
};

static enum ink phase_ink(const struct view *view)
{
    const char *phase = view->record->status.phase;
    if (view->freshness == FRESHNESS_STALE || *view->record->unreadable || text_equal(phase, "Down"))
        return INK_BAD;
    return view_is_healthy(view) && !view->record->status.paused_ms ? INK_GOOD : INK_WARNING;
}

static const char *phase_of(struct arena *arena, const struct view *view)
{
    const char *phase = *view->record->unreadable ? "Unreadable" : view->record->status.phase;
    if (view->record->status.paused_ms)
        phase = arena_printf(arena, "%s,Paused", phase);
    if (view->freshness == FRESHNESS_CURRENT || *view->record->unreadable)
        return phase;
    return view->freshness == FRESHNESS_UNKNOWN
               ? arena_printf(arena, "%s?", phase)
               : arena_printf(arena, "%s (%s)", phase, freshness_name(view->freshness));
}

static void fill_row(struct arena *arena, const struct view *view, const char **row)
{
    static const char *const survives[2][2] = {{"neither", "zone"}, {"node", "node,zone"}};
    const struct status *status = &view->record->status;
    size_t up = 0;
    for (size_t i = 0; i < status->member_count; i++)
        up += text_equal(status->members[i].state, "up");
    row[NAMESPACE] = view->record->namespace;
    row[NAME] = view->record->cluster;
    row[PHASE] = phase_of(arena, view);
    row[SHARDS] =
        record_mode(view->record) == MODE_CLUSTER ? arena_printf(arena, "%zu", status->shard_count) : "-";
    row[UP] = arena_printf(arena, "%zu/%zu", up, status->member_count);
    row[SURVIVES] = survives[status->survives_node_loss][status->survives_zone_loss];
    row[NOTES] = arena_printf(arena, "%zu", status->note_count);
}

void status_render_list(struct page *page, const struct view *views, size_t count, bool with_namespace)
{
    static const char *const headings[COLUMN_COUNT] = {"NAMESPACE", "NAME",     "PHASE", "SHARDS",
                                                       "UP",        "SURVIVES", "NOTES"};
    const char **cells = ARENA_NEW(page->arena, const char *, (count + 1) * COLUMN_COUNT);
    memcpy(cells, headings, sizeof headings);
    for (size_t i = 0; i < count; i++)
        fill_row(page->arena, &views[i], &cells[(i + 1) * COLUMN_COUNT]);
    size_t widths[COLUMN_COUNT] = {0};
    page_measure_columns(cells, count + 1, COLUMN_COUNT, widths);
    enum column first = with_namespace ? NAMESPACE : NAME;
    size_t total = 0;
    for (enum column column = first; column < COLUMN_COUNT; column++)
        total += widths[column];
    size_t gap = LIST_GAP;
    while (gap > 1 && total + gap * (COLUMN_COUNT - first - 1) > page->width)
        gap--;
    for (size_t row = 0; row <= count; row++) {
        size_t start = 0;
        for (enum column column = first; column < COLUMN_COUNT; column++) {
            page_tab(page, start);
            page_put(page, row && column == PHASE ? phase_ink(&views[row - 1]) : INK_PLAIN,
                     cells[row * COLUMN_COUNT + column]);
            start += widths[column] + gap;
        }
        page_end_line(page);
    }
}

static void put_title(struct page *page, const char *title)
{
    page_end_line(page);
    page_wrap(page, INK_BOLD, 0, title);
}

/* The text starts beside the label, or under it if the label runs past `column`. */
static void put_entry(struct page *page, enum ink ink, const char *label, size_t column, const char *text)
{
    page_tab(page, INDENT);
    page_put(page, ink, label);
    if (page->column + GAP > column)
        page_end_line(page);
    page_wrap(page, INK_PLAIN, column, text);
}

static const char *describe_member(struct arena *arena, const struct status_member *member)
{
    const char *name = arena_join(arena, member->role, " ", *member->pod ? member->pod : member->member);
    if (!text_equal(member->state, "up"))
        return arena_printf(arena, "%s (%s)", name, member->state);
    if (text_equal(member->link, "down"))
        return arena_printf(arena, "%s (link down)", name);
    return text_equal(member->link, "syncing") ? arena_printf(arena, "%s (syncing)", name) : name;
}

static void put_shards(struct page *page, const struct status *status)
{
    struct arena *arena = page->arena;
    if (status->shard_count)
        put_title(page, "Shards");
    for (size_t i = 0; i < status->shard_count; i++) {
        const struct status_shard *shard = &status->shards[i];
        const char *zones = "", *members = "";
        for (size_t j = 0; j < shard->zone_count; j++)
            zones = arena_join(arena, zones, ", ", shard->zones[j]);
        for (size_t j = 0; j < status->member_count; j++) {
            const struct status_member *member = &status->members[j];
            if (member->shard != shard->index)
                continue;
            const char *text = describe_member(arena, member);
            bool leads = text_equal(member->role, "primary") && *members;
            members = leads ? arena_join(arena, text, ", ", members) : arena_join(arena, members, ", ", text);
        }
        const char *label = arena_printf(arena, "%d", shard->index);
        const char *where = *zones ? arena_printf(arena, " in %s", zones) : "";
        put_entry(page, INK_PLAIN, label, INDENT + strlen("999") + GAP,
                  arena_printf(arena, "%d slots%s: %s", shard->slot_count, where,
                               *members ? members : "no members"));
    }
}

/* Those in this role, or with "" those that have none. */
static const char *list_members(struct arena *arena, const struct status *status, const char *role)
{
    const char *list = "";
    for (size_t i = 0; i < status->member_count; i++) {
        struct status_member member = status->members[i];
        if (!text_equal(member.role, role))
            continue;
        member.role = "";
        list = arena_join(arena, list, ", ", describe_member(arena, &member));
    }
    return list;
}

static void put_roles(struct page *page, const struct status *status)
{
    const size_t column = INDENT + strlen("replicas") + GAP;
    const char *primary = list_members(page->arena, status, "primary"),
               *replicas = list_members(page->arena, status, "replica"),
               *others = list_members(page->arena, status, "");
    if (status->member_count == 0)
        return;
    put_title(page, "Members");
    put_entry(page, INK_PLAIN, "primary", column, *primary ? primary : "none");
    put_entry(page, INK_PLAIN, "replicas", column, *replicas ? replicas : "none");
    if (*others)
        put_entry(page, INK_PLAIN, "no role", column, others);
}

/* The record does not say which pods are behind them, only whether they could be written. */
static void put_services(struct page *page, const struct record *record)
{
    const char *writes = arena_printf(page->arena, "%s" WRITE_SERVICE_SUFFIX, record->cluster),
               *reads = arena_printf(page->arena, "%s" READ_SERVICE_SUFFIX, record->cluster);
    const size_t column = INDENT + (strlen(writes) <= WIDEST_LABEL ? strlen(writes) : 0) + GAP;
    put_title(page, "Services");
    put_entry(page, INK_PLAIN, writes, column, "for the primary");
    put_entry(page, INK_PLAIN, reads, column, "for the replicas that are in sync");
    if (status_find_note(&record->status, "ServiceFailed"))
        page_wrap(page, INK_WARNING, INDENT, "Do not rely on them now: see ServiceFailed below.");
}

static void put_losses(struct page *page, const struct status *status, const char *kind)
{
    size_t count = 0, survived = 0, column = 0;
    for (size_t i = 0; i < status->loss_count; i++) {
        const struct status_loss *loss = &status->losses[i];
        if (!text_equal(loss->kind, kind))
            continue;
        size_t length = page_measure(loss->name);
        count++;
        survived += loss->survives;
        column = length > column && length <= WIDEST_LABEL ? length : column;
    }
    if (count == 0)
        return;
    put_title(page, arena_printf(page->arena, "If a %s is lost", kind));
    for (size_t i = 0; i < status->loss_count; i++) {
        const struct status_loss *loss = &status->losses[i];
        if (text_equal(loss->kind, kind) && (!loss->survives || count <= MOST_LOSSES))
            put_entry(page, loss->survives ? INK_GOOD : INK_BAD, loss->name, INDENT + column + GAP,
                      loss->outcome);
    }
    if (count > MOST_LOSSES && survived)
        page_wrap(
            page, INK_GOOD, INDENT,
            arena_printf(page->arena,
                         "The cluster survives the loss of any one of the %s%zu %ss (-o json has each).",
                         survived < count ? "other " : "", survived, kind));
}

static bool is_in_a_note(const struct status *status, const char *name, const char *text)
{
    for (size_t i = 0; i < status->note_count; i++)
        if (strstr(status->notes[i].message, name) && strstr(status->notes[i].message, text))
            return true;
    return false;
}

static void put_notes(struct page *page, const struct record *record)
{
    const struct status *status = &record->status;
    const size_t column = INDENT + strlen("warning") + GAP;
    put_title(page, "What shardwarden is doing");
    size_t start = page->out->length;
    if (status->slots_to_move)
        put_entry(page, INK_PLAIN, "moving", column,
                  arena_printf(page->arena, "%d slots are still to move.", status->slots_to_move));
    for (size_t i = 0; i < status->note_count; i++) {
        const struct status_note *note = &status->notes[i];
        put_entry(page, text_equal(note->kind, "doing") ? INK_PLAIN : INK_WARNING, note->kind, column,
                  arena_printf(page->arena, "%s [%s]", note->message, note->id));
    }
    for (size_t i = 0; i < status->member_count; i++) {
        const struct status_member *member = &status->members[i];
        const char *name = *member->pod ? member->pod : member->member;
        if (*member->hold && !is_in_a_note(status, name, member->hold))
            put_entry(page, INK_WARNING, "holding", column,
                      arena_printf(page->arena, "%s: %s", name, member->hold));
        if (*member->detail && !is_in_a_note(status, name, member->detail))
            put_entry(page, INK_WARNING, member->state, column,
                      arena_printf(page->arena, "%s: %s", name, member->detail));
    }
    for (const struct record_tenure *tenure = record->tenures;
         tenure != record->tenures + record->tenure_count; tenure++)
        if (tenure->kept_until_ms)
            put_entry(page, INK_PLAIN, "keeping", column,
                      arena_printf(page->arena, "%s stays primary until %s, by a person's choice.",
                                   tenure->member, timestamp_format(tenure->kept_until_ms, 0).text));
    if (page->out->length == start)
        page_wrap(page, INK_PLAIN, INDENT, "Nothing needs doing.");
}

void status_render_cluster(struct page *page, const struct view *view)
{
    const struct record *record = view->record;
    page_put(page, INK_BOLD, arena_printf(page->arena, "%s/%s:", record->namespace, record->cluster));
    page_wrap(page, phase_ink(view), 0, phase_of(page->arena, view));
    if (*view->doubt)
        page_wrap(page, view->freshness == FRESHNESS_STALE ? INK_BAD : INK_WARNING, 0, view->doubt);
    if (*record->unreadable)
        return;
    page_wrap(page, INK_PLAIN, 0, record->status.summary);
    enum mode mode = record_mode(record);
    const char *shape = mode == MODE_CLUSTER ? arena_printf(page->arena, "layout %s", record->layout)
                                             : arena_printf(page->arena, "mode replication, term %lld",
                                                            (long long)record->reign.term);
    page_wrap(page, INK_FAINT, 0,
              arena_printf(page->arena, "%s, manage %s, controller %s", shape, record->manage,
                           *record->owner.controller ? record->owner.controller : "none"));
    page_end_line(page);
    status_render_grid(page, &record->status, mode);
    if (mode == MODE_CLUSTER) {
        put_shards(page, &record->status);
    } else {
        put_roles(page, &record->status);
        put_services(page, record);
    }
    put_losses(page, &record->status, "node");
    put_losses(page, &record->status, "zone");
    put_notes(page, record);
}

void status_render_json(struct buf *out, const struct view *view)
{
    json_open_object(out, NULL);
    json_put_text(out, "namespace", view->record->namespace);
    json_put_text(out, "name", view->record->cluster);
    json_put_bool(out, "healthy", view_is_healthy(view));
    json_put_text(out, "freshness", freshness_name(view->freshness));
    json_put_text(out, "doubt", view->doubt);
    /* The record leaves `mode` out for cluster mode. Here it always stands, and only once. */
    struct record rest = *view->record;
    rest.mode = "";
    rest.change_count = 0; /* `history` has them */
    json_put_text(out, "mode", *rest.unreadable ? NULL : settings_mode_name(record_mode(view->record)));
    if (record_mode(view->record) == MODE_REPLICATION)
        json_put_int(out, "term", rest.reign.term);
    struct buf record = BUF_INIT(out->max);
    record_encode(&record, &rest);
    out->overflowed |= record.overflowed;
    buf_printf(out, ",%s", buf_text(&record) + strlen("{"));
    buf_free(&record);
}
