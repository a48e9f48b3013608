/* What `shardwarden status` prints. Pure. */
#pragma once

#include "server/cli/status_page.h"
#include "server/cli/status_view.h"

/* A line for each cluster. */
void status_render_list(struct page *page, const struct view *views, size_t count, bool with_namespace);

void status_render_cluster(struct page *page, const struct view *view);

/* A row for each node, under its zone, and a column for each shard, which in mode replication is the only
 * one. */
void status_render_grid(struct page *page, const struct status *status, enum mode mode);

/* One object: the record's fields, with the cluster's name, its mode and the verdict on the record in front.
 */
void status_render_json(struct buf *out, const struct view *view);
