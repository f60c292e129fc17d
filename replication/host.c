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

uint64_t host_secret_number(struct host *host) {
    uint64_t number = 0;
    while (number == 0) host->fill_secret(host, &number, sizeof number);
    return number;
}
