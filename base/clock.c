#include "base/clock.h"

#include <stdio.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_steady_ms(void)
{
    /* Unlike CLOCK_MONOTONIC this counts a suspend, which a Lease must not outlive. */
    return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_wall_ms(void)
{
    return read_clock(CLOCK_REALTIME);
}

struct timestamp timestamp_format(int64_t wall_ms, int decimals)
{
    struct timestamp stamp = {0};
    struct tm parts = {0};
    wall_ms = wall_ms < 0 ? 0 : wall_ms;
    time_t seconds = (time_t)(wall_ms / 1000);
    gmtime_r(&seconds, &parts);
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &parts);
    char *rest = stamp.text + length;
    if (decimals)
        (void)snprintf(rest, sizeof stamp.text - length, ".%03d%sZ", (int)(wall_ms % 1000),
                       decimals > 3 ? "000" : "");
    else
        *rest = 'Z';
    return stamp;
}

int64_t timestamp_parse(const char *text)
{
    struct tm parts = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest)
        return 0;
    int64_t wall_ms = (int64_t)timegm(&parts) * 1000;
    if (*rest == '.')
        for (int64_t unit = 100; *++rest >= '0' && *rest <= '9'; unit /= 10)
            wall_ms += (*rest - '0') * unit;
    struct span zone = span_of(rest);
    if (span_is(zone, "Z"))
        return wall_ms;
    int64_t sign = span_skip(&zone, "+") ? -1 : span_skip(&zone, "-") ? 1 : 0;
    int64_t hours, minutes;
    if (!sign || !span_to_int(span_cut(&zone, ':'), 0, 23, &hours) || !span_to_int(zone, 0, 59, &minutes))
        return 0;
    return wall_ms + sign * (hours * 60 + minutes) * 60000;
}
