#include "policy/model/promotion_request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "policy/model/keys.h"

struct promotion_request promotion_request_read(const struct pod *pod)
{
    struct span text = span_of(pairs_get(&pod->meta.annotations, ANNOTATION_PROMOTE));
    int64_t keep_ms;
    if (!span_to_duration(span_cut(&text, ' '), &keep_ms) || keep_ms > LONGEST_KEEP_MS)
        return (struct promotion_request){0};
    return (struct promotion_request){timestamp_parse(text.at), keep_ms};
}

const char *promotion_request_write(struct arena *arena, struct promotion_request request)
{
    return arena_printf(arena, "%" PRId64 "ms %s", request.keep_ms,
                        timestamp_format(request.made_ms, 3).text);
}

/* One from the far future would outrank every later one. */
bool promotion_request_stands(struct promotion_request request, int64_t wall_ms)
{
    return request.made_ms > 0 && llabs(wall_ms - request.made_ms) < PROMOTION_REQUEST_LIFETIME_MS;
}
