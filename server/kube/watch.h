/* Lists a collection and then follows its changes, on a thread of its own, through every kind of failure. */
#pragma once

#include "server/kube/watch_stream.h"

struct watch;

/* `path` is that of a list, with any selector. The handler is copied, and is called on the watch's thread. */
struct watch *watch_start(struct kube *kube, const char *path, const struct watch_handler *handler);
void watch_stop(struct watch *watch);
