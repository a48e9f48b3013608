#include "policy/startup/files.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Containers share a file by its place in a volume, wherever each of them mounts that. */
struct place {
    const struct mount *mount; /* NULL for the container's own file system */
    const char *path;          /* within the volume, with a slash in front; or "" for all of it */
};

struct written_file {
    struct written_file *next;
    const struct container *container;
    struct place place;
    struct buf *text;
};

const char *files_path(struct reading *reading, const char *directory, const char *path)
{
    size_t longest = strlen(directory) + strlen(path) + 2;
    if (longest > PATH_MAX || !reading_spend(reading, 2 * longest))
        return "/" UNKNOWN_TEXT;
    char *clean = arena_printf(reading->arena, "/%s/%s", *path == '/' ? "" : directory, path);
    size_t length = 0;
    for (struct span rest = span_of(clean); rest.length;) {
        struct span name = span_cut(&rest, '/');
        if (span_is(name, "..")) {
            while (length && clean[--length] != '/')
                continue;
        } else if (name.length && !span_is(name, ".")) {
            clean[length++] = '/';
            memmove(clean + length, name.at, name.length);
            length += name.length;
        }
    }
    clean[length] = '\0';
    return clean;
}

const char *files_start_directory(struct reading *reading, const struct container *container)
{
    return files_path(reading, "", text_is_empty(container->working_dir) ? "/data" : container->working_dir);
}

/* What is left of `path` after `directory`: "" or "/...". NULL if it is not within it. */
static const char *below(const char *directory, const char *path)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/') ? path + length
                                                                                           : NULL;
}

static const char *mount_point(struct reading *reading, const struct mount *mount)
{
    return files_path(reading, "", mount->path);
}

static const char *mounted_part(struct reading *reading, const struct mount *mount)
{
    return files_path(reading, "", text_is_empty(mount->sub_path) ? "" : mount->sub_path);
}

static struct place place_of(struct reading *reading, const struct container *container, const char *path)
{
    struct place place = {NULL, path};
    for (size_t i = 0; i < container->mount_count && reading_spend(reading, 1); i++) {
        const char *rest = below(mount_point(reading, &container->mounts[i]), path);
        if (rest && rest >= place.path)
            place = (struct place){&container->mounts[i], rest};
    }
    if (place.mount)
        place.path = arena_printf(reading->arena, "%s%s", mounted_part(reading, place.mount), place.path);
    return place;
}

static const char *path_through(struct reading *reading, const struct mount *mount, const char *within_volume)
{
    const char *rest = below(mounted_part(reading, mount), within_volume);
    return rest ? arena_printf(reading->arena, "%s%s", mount_point(reading, mount), rest) : NULL;
}

const char *files_path_of_key(struct reading *reading, const struct mount *mount, const struct volume *volume,
                              const char *key)
{
    const char *file = volume->items.count ? pairs_get(&volume->items, key) : key;
    return file ? path_through(reading, mount, files_path(reading, "", file)) : NULL;
}

static struct written_file *find_written(struct reading *reading, const struct container *container,
                                         struct place place)
{
    for (struct written_file *file = reading->written; file && reading_spend(reading, 1); file = file->next)
        if ((place.mount ? file->place.mount && text_equal(file->place.mount->volume, place.mount->volume)
                         : !file->place.mount && file->container == container) &&
            text_equal(file->place.path, place.path))
            return file;
    return NULL;
}

static bool is_source_of(const struct volume *volume, const struct mount *mount)
{
    return mount && !text_is_empty(volume->source_name) && text_equal(volume->name, mount->volume);
}

static enum source_kind kind_of(const struct volume *volume)
{
    return volume->is_secret ? SOURCE_SECRET : SOURCE_CONFIG_MAP;
}

static const char *key_at(struct reading *reading, const struct volume *volume, const char *path)
{
    for (size_t i = 0; i < volume->items.count && reading_spend(reading, 1); i++)
        if (text_equal(files_path(reading, "", volume->items.items[i].value), path))
            return volume->items.items[i].key;
    return volume->items.count || !*path || strchr(path + 1, '/') ? NULL : path + 1;
}

struct file files_read(struct reading *reading, const struct container *container, const char *path)
{
    const struct origin *unread = reading_gap(reading, path);
    if (unread)
        return (struct file){unread->text, unread, false};
    struct place place = place_of(reading, container, path);
    const struct written_file *written = find_written(reading, container, place);
    reading->has_read_shared_file |= written && place.mount;
    if (written)
        return (struct file){reading_copy(reading, buf_span(written->text)), NULL, true};

    bool has_sources = false;
    for (size_t i = reading->spec->volume_count; i-- > 0 && reading_spend(reading, 1);) {
        const struct volume *volume = &reading->spec->volumes[i];
        if (!is_source_of(volume, place.mount))
            continue;
        has_sources = true;
        const char *key = key_at(reading, volume, place.path);
        const struct origin *origin =
            key ? reading_key(reading, kind_of(volume), volume->source_name, key) : NULL;
        if (origin && !origin->source->error)
            return (struct file){origin->text, origin, true};
        unread = unread ? unread : origin;
    }
    if (has_sources && !unread)
        return (struct file){NULL, NULL, true};
    if (!unread)
        unread = reading_note(
            reading,
            place.mount ? arena_printf(reading->arena, "a file of volume %.253s", place.mount->volume)
                        : "a file that no volume of the pod holds",
            NULL);
    return (struct file){unread->text, unread, false};
}

void files_write(struct reading *reading, const struct container *container, const char *path,
                 const char *text, bool appends)
{
    struct place place = place_of(reading, container, path);
    struct written_file *file = find_written(reading, container, place);
    if (!file) {
        file = ARENA_NEW(reading->arena, struct written_file, 1);
        *file = (struct written_file){reading->written, container, place, reading_buffer(reading)};
        reading->written = file;
        /* A volume is taken to start empty, but the image may have this file already. */
        if (appends && !place.mount)
            buf_puts(file->text, UNKNOWN_TEXT "\n");
    }
    if (!appends)
        buf_clear(file->text);
    reading_add(reading, file->text, span_of(text));
}

struct listing {
    struct reading *reading;
    const char *directory;
    const char **paths;
    size_t count;
};

static void list_path(struct listing *listing, const char *path)
{
    if (reading_spend(listing->reading, READING_STEP) && path &&
        !text_is_empty(below(listing->directory, path)))
        *ARENA_PUSH(listing->reading->arena, listing->paths, listing->count) = path;
}

static void list_mount(struct listing *listing, const struct mount *mount)
{
    struct reading *reading = listing->reading;
    const char *point = mount_point(reading, mount);
    if (!below(point, listing->directory) && !below(listing->directory, point))
        return;
    for (size_t i = 0; i < reading->spec->volume_count && reading_spend(reading, 1); i++) {
        const struct volume *volume = &reading->spec->volumes[i];
        if (!is_source_of(volume, mount))
            continue;
        const struct source *source = reading_source(reading, kind_of(volume), volume->source_name);
        const struct pairs *keys = source->error ? &volume->items : &source->data;
        for (size_t j = 0; j < keys->count && reading_spend(reading, volume->items.count); j++)
            list_path(listing, files_path_of_key(reading, mount, volume, keys->items[j].key));
        /* Any of its keys may be here. */
        if (source->error && !keys->count)
            list_path(listing,
                      files_path_of_key(
                          reading, mount, volume,
                          text_is_empty(mount->sub_path)
                              ? reading_key(reading, kind_of(volume), volume->source_name, UNKNOWN_TEXT)->text
                              : mount->sub_path));
    }
    for (const struct written_file *file = reading->written; file && reading_spend(reading, 1);
         file = file->next)
        if (file->place.mount && text_equal(file->place.mount->volume, mount->volume))
            list_path(listing, path_through(reading, mount, file->place.path));
}

static int by_path(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

size_t files_below(struct reading *reading, const struct container *container, const char *directory,
                   const char ***paths)
{
    struct listing listing = {.reading = reading, .directory = directory};
    for (size_t i = 0; i < container->mount_count && reading_spend(reading, 1); i++)
        list_mount(&listing, &container->mounts[i]);
    for (const struct written_file *file = reading->written; file && reading_spend(reading, 1);
         file = file->next)
        if (!file->place.mount && file->container == container)
            list_path(&listing, file->place.path);
    if (listing.count)
        qsort(listing.paths, listing.count, sizeof *listing.paths, by_path);
    *paths = listing.paths;
    return listing.count;
}

bool files_pattern_fits(struct reading *reading, const char *pattern, const char *text, int flags)
{
    return reading_spend(reading, (strlen(pattern) + 1) * (strlen(text) + 1)) &&
           fnmatch(pattern, text, flags) == 0;
}

size_t files_matching(struct reading *reading, const struct container *container, const char *pattern,
                      const char ***paths)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?["));
    const char *directory =
        reading_copy(reading, (struct span){pattern, slash ? (size_t)(slash - pattern) : 0});
    size_t count = files_below(reading, container, directory, paths), kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!reading_is_known((*paths)[i]) ||
            files_pattern_fits(reading, pattern, (*paths)[i], FNM_PATHNAME | FNM_PERIOD))
            (*paths)[kept++] = (*paths)[i];
    return kept;
}

bool files_is_directory(struct reading *reading, const struct container *container, const char *path)
{
    const char **paths;
    if (files_below(reading, container, path, &paths))
        return true;
    for (size_t i = 0; i < container->mount_count && reading_spend(reading, 1); i++) {
        const char *rest = below(path, mount_point(reading, &container->mounts[i]));
        if (rest && (*rest || !files_read(reading, container, path).is_known))
            return true;
    }
    return false;
}
