/* The changes that some records list, for people and for programs. */
#pragma once

#include "server/cli/status_page.h"
#include "server/cli/status_view.h"

/* One table, in the order of time. It names the cluster where there are several. */
void history_render(struct page *page, const struct view *views, size_t view_count);
void history_render_json(struct page *page, const struct view *views, size_t view_count);
