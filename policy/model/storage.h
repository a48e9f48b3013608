/* The folders that a template's containers can write to, and who else gets the same ones. */
#pragma once

#include "policy/model/meta.h"

enum sharing {
    STORAGE_FLEETING, /* it goes with the pod */
    STORAGE_OF_POD,   /* a claim from volumeClaimTemplates, or a folder that a variable names */
    STORAGE_OF_NODE,  /* the same for all pods on a node */
    STORAGE_OF_ALL    /* one claim, or a network share */
};

struct folder {
    const char *container, *volume, *path; /* of the mount */
    enum sharing sharing;
    /* Only of the last two kinds. */
    size_t volume_index;
    const char *place; /* in words, such as "claim data"; the same for the same folder */
};

struct folders {
    struct folder *items;
    size_t count;
};

enum {
    MAX_FOLDERS = 100 /* those past it are not read */
};

/* Of volumes, of volumeClaimTemplates and of volumeMounts. */
extern const struct json_shape storage_volume_shape[], storage_claim_shape[], storage_mount_shape[];

/* `spec` is the workload's. */
struct folders storage_decode(struct arena *arena, json_object *spec);
