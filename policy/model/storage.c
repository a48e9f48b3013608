#include "policy/model/storage.h"

#include <string.h>

#include "base/memory.h"

const struct json_shape storage_volume_shape[] = {
    {"name", NULL},
    {"persistentVolumeClaim", NULL},
    {"hostPath", NULL},
    {"nfs", NULL},
    {"cephfs", NULL},
    {"glusterfs", NULL},
    {"azureFile", NULL},
    {"azureDisk", NULL},
    {"awsElasticBlockStore", NULL},
    {"gcePersistentDisk", NULL},
    {"iscsi", NULL},
    {"rbd", NULL},
    {0},
};
static const struct json_shape name_shape[] = {{"name", NULL}, {0}};
const struct json_shape storage_claim_shape[] = {{"metadata", name_shape}, {0}};
const struct json_shape storage_mount_shape[] = {
    {"name", NULL}, {"mountPath", NULL}, {"subPath", NULL}, {"subPathExpr", NULL}, {"readOnly", NULL}, {0}};

/* The kinds of volume that outlive a pod, and the fields that tell one of a kind from another. */
static const struct source {
    const char *key, *words, *fields[2];
    enum sharing sharing;
} sources[] = {
    {"persistentVolumeClaim", "claim", {"claimName"}, STORAGE_OF_ALL},
    {"hostPath", "the node's folder", {"path"}, STORAGE_OF_NODE},
    {"nfs", "NFS share", {"server", "path"}, STORAGE_OF_ALL},
    {"cephfs", "CephFS folder", {"path"}, STORAGE_OF_ALL},
    {"glusterfs", "GlusterFS volume", {"endpoints", "path"}, STORAGE_OF_ALL},
    {"azureFile", "Azure share", {"shareName"}, STORAGE_OF_ALL},
    {"azureDisk", "disk", {"diskName"}, STORAGE_OF_ALL},
    {"awsElasticBlockStore", "disk", {"volumeID"}, STORAGE_OF_ALL},
    {"gcePersistentDisk", "disk", {"pdName"}, STORAGE_OF_ALL},
    {"iscsi", "iSCSI target", {"iqn", "lun"}, STORAGE_OF_ALL},
    {"rbd", "RBD image", {"pool", "image"}, STORAGE_OF_ALL},
};

static json_object *find_named(json_object *list, const char *path, const char *name, size_t *index)
{
    for (*index = 0; *index < json_count(list); ++*index)
        if (text_equal(json_text(json_item(list, *index), path), name))
            return json_item(list, *index);
    return NULL;
}

/* A hostPath may also be a file, a socket or a device. */
static bool is_writable_folder(json_object *source)
{
    const char *type = json_text(source, "type");
    return source && !json_is_true(source, "readOnly") &&
           (text_is_empty(type) || text_starts_with(type, "Directory"));
}

static const char *describe(struct arena *arena, const struct source *source, json_object *fields,
                            const char *sub_path)
{
    const char *name = "";
    for (size_t i = 0; i < COUNT_OF(source->fields) && source->fields[i]; i++)
        if (json_member(fields, source->fields[i]))
            name =
                arena_join(arena, name, ":", json_object_get_string(json_member(fields, source->fields[i])));
    return arena_printf(arena, "%s %.253s%s%.253s", source->words, name, *sub_path ? "/" : "", sub_path);
}

static void find_sharing(struct arena *arena, json_object *spec, json_object *mount, struct folder *folder)
{
    size_t claim;
    /* A claim template takes the place of a volume of its name. */
    if (find_named(json_member(spec, "volumeClaimTemplates"), "metadata.name", folder->volume, &claim)) {
        folder->sharing = STORAGE_OF_POD;
        return;
    }
    json_object *volume =
        find_named(json_at(spec, "template.spec.volumes"), "name", folder->volume, &folder->volume_index);
    const char *expression = span_of(json_text(mount, "subPathExpr")).at;
    const char *sub_path = *expression ? expression : span_of(json_text(mount, "subPath")).at;
    for (const struct source *source = sources; source < sources + COUNT_OF(sources); source++) {
        json_object *fields = json_member(volume, source->key);
        if (!is_writable_folder(fields))
            continue;
        folder->sharing = strstr(expression, "$(") ? STORAGE_OF_POD : source->sharing;
        folder->place = folder->sharing == STORAGE_OF_POD ? "" : describe(arena, source, fields, sub_path);
    }
}

struct folders storage_decode(struct arena *arena, json_object *spec)
{
    json_object *containers = json_at(spec, "template.spec.containers");
    struct folders folders = {0};
    for (size_t i = 0; i < json_count(containers); i++) {
        json_object *container = json_item(containers, i), *mounts = json_member(container, "volumeMounts");
        for (size_t j = 0; j < json_count(mounts) && folders.count < MAX_FOLDERS; j++) {
            json_object *mount = json_item(mounts, j);
            if (json_is_true(mount, "readOnly"))
                continue;
            struct folder *folder = ARENA_PUSH(arena, folders.items, folders.count);
            *folder = (struct folder){.container = json_copy(arena, container, "name"),
                                      .volume = json_copy(arena, mount, "name"),
                                      .path = json_copy(arena, mount, "mountPath"),
                                      .place = ""};
            find_sharing(arena, spec, mount, folder);
        }
    }
    return folders;
}
