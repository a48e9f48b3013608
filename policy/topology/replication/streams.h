/* The family tree of replication streams. Each promotion begins a stream where the elected copy stood, and so
 * abandons whatever came after that. A list has the line that leads to the latest stream first, from that one
 * back, and then the abandoned ones. */
#pragma once

#include "policy/topology/topology.h"

/* NULL if it is not listed. */
const struct record_stream *streams_find(struct streams streams, const char *id);

/* The list with this stream as the latest. One that is listed already keeps its parent. */
struct streams streams_with_latest(struct arena *arena, struct streams streams, struct record_stream latest);

/* The list once this node leads. */
struct streams streams_led_by(struct arena *arena, struct streams streams, const struct node *primary);

/* The worth of keys that have `position` bytes of a stream, or NO_POSITION. It has no recency if the stream
 * is not listed. */
struct data_copy streams_weigh(struct streams streams, const char *id, int64_t position);

/* The record's `strays`, and those of the second primaries that are up. `primary` may be NULL. */
struct streams streams_strays_beside(struct arena *arena, const struct topology *topology,
                                     const struct node *primary);
