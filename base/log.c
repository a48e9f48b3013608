#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/json_write.h"

enum {
    MAX_MESSAGE = 2048,
    MAX_LINE = 8 * MAX_MESSAGE
};

static enum log_level least_level = LOG_LEVEL_INFO;
static bool writes_json;

void log_configure(enum log_level least, bool as_json)
{
    least_level = least;
    writes_json = as_json;
}

void log_write(enum log_level level, const char *subject, const char *format, ...)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    if (level < least_level)
        return;
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct timestamp now = timestamp_format(clock_wall_ms(), 3);
    struct buf line = BUF_INIT(MAX_LINE);
    if (writes_json) {
        json_open_object(&line, NULL);
        json_put_text(&line, "time", now.text);
        json_put_text(&line, "level", names[level]);
        json_put_text(&line, "subject", subject);
        json_put_text(&line, "message", message);
        json_close_object(&line);
    } else {
        buf_printf(&line, "%s %-5s ", now.text, names[level]);
        buf_add_printable(&line, span_of(subject));
        buf_puts(&line, ": ");
        buf_add_printable(&line, span_of(message));
    }
    buf_puts(&line, "\n");
    (void)fwrite(buf_text(&line), 1, line.length, stderr);
    buf_free(&line);
}
