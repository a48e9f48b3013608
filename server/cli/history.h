/* `shardwarden history [CLUSTER]`: the changes that the records list. */
#pragma once

#include "server/cli/flags.h"
#include "server/cli/status_page.h"
#include "server/cli/status_view.h"

/* One table, in the order of time. It names the cluster where there are several. */
void history_render(struct page *page, const struct view *views, size_t count);
void history_render_json(struct page *page, const struct view *views, size_t count);

/* Returns the exit status. */
int history_run(const struct options *options);
