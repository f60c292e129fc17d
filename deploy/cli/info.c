#include "deploy/cli/info.h"

#include "deploy/cli/text.h"

#include <stdlib.h>
#include <string.h>

const char *info_text(const char *info, const char *name) {
    const char *line = strstr(info, line_of("%s:", name).text);
    while (line && line > info && line[-1] != '\n') line = strstr(line + 1, line_of("%s:", name).text);
    return line ? line + strlen(name) + 1 : "";
}

uint64_t info_number(const char *info, const char *name) {
    long long number = strtoll(info_text(info, name), NULL, 10);
    return (uint64_t)MAX(number, 0);
}
