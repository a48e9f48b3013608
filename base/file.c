#include "base/file.h"

#include <errno.h>
#include <string.h>

#include "base/buf.h"

bool file_read_stream(struct arena *arena, FILE *stream, const char *name, size_t max, struct span *contents,
                      struct error *error)
{
    struct buf *buf = buf_new(arena, max);
    char chunk[4096];
    size_t length;
    while (!buf->overflowed && (length = fread(chunk, 1, sizeof chunk, stream)) > 0)
        buf_add(buf, chunk, length);
    if (ferror(stream))
        return error_set(error, "%s: %s", name, strerror(errno));
    if (buf->overflowed)
        return error_set(error, "%s: larger than the size limit of %zu KiB", name, max / 1024);
    *contents = buf_span(buf);
    return true;
}

bool file_read(struct arena *arena, const char *path, size_t max, struct span *contents, struct error *error)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return error_set(error, "%s: %s", path, strerror(errno));
    bool read = file_read_stream(arena, stream, path, max, contents, error);
    (void)fclose(stream);
    return read;
}
