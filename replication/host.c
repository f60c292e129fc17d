#include "replication/host.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void host_log(struct host *host, enum log_level level, const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c)) *c = '?';
    host->log(host, level, line);
}

bool host_may_warn(struct host *host, struct mono_time *quiet_until) {
    struct mono_time now = host->now(host);
    if (mono_before(now, *quiet_until)) return false;
    *quiet_until = mono_add(now, 5 * SECOND);
    return true;
}

uint64_t host_secret_number(struct host *host) {
    uint64_t number = 0;
    while (number == 0) host->fill_secret(host, &number, sizeof number);
    return number;
}
