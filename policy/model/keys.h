/* The labels and annotations that shardwarden writes. Settings have their own table, in settings.c. */
#pragma once

#define KEY_PREFIX "shardwarden.io/"

#define LABEL_CLUSTER KEY_PREFIX "cluster"
#define LABEL_CONTROLLER KEY_PREFIX "controller"
#define LABEL_ROLE KEY_PREFIX "role"
#define LABEL_RECORD KEY_PREFIX "record"
#define LABEL_POD_UID KEY_PREFIX "pod-uid" /* what the Service for writes selects */
#define LABEL_IN_SYNC KEY_PREFIX "in-sync" /* what the one for reads does */
#define LABEL_SERVICE KEY_PREFIX "service" /* marks those two as ours */
#define LABEL_SHARD_INDEX "valkey.io/shard-index"
#define LABEL_NODE_INDEX "valkey.io/node-index"
#define LABEL_POD_INDEX "apps.kubernetes.io/pod-index"
#define LABEL_POD_NAME "statefulset.kubernetes.io/pod-name"
#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"
#define LABEL_ZONE "topology.kubernetes.io/zone"
#define LABEL_HOSTNAME "kubernetes.io/hostname"

#define ANNOTATION_ZONE KEY_PREFIX "zone"
#define ANNOTATION_LEAVE KEY_PREFIX "leave"       /* someone asked for the pod to go; see hold.h */
#define ANNOTATION_PROMOTE KEY_PREFIX "promote"   /* see promotion_request.h */
#define ANNOTATION_RELEASED KEY_PREFIX "released" /* changed to make the pod's controller try again */

/* After the cluster's name, the names of its Services. */
#define WRITE_SERVICE_SUFFIX "-rw"
#define READ_SERVICE_SUFFIX "-ro"

/* How other operators mark what they manage. */
#define ANNOTATION_OT_OPERATOR "redis.opstreelabs.in"
#define LABEL_MANAGED_BY "app.kubernetes.io/managed-by"
