#include "deploy/cli/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void add(struct line *line, const char *format,
                                                      va_list arguments) {
    size_t length = strlen(line->text);
    vsnprintf(line->text + length, sizeof line->text - length, format, arguments);
    for (char *c = line->text + length; *c; c++)
        if (!isprint((unsigned char)*c)) *c = '?';
}

struct line line_of(const char *format, ...) {
    struct line line = {""};
    va_list arguments;
    va_start(arguments, format);
    add(&line, format, arguments);
    va_end(arguments);
    return line;
}

void line_add(struct line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(line, format, arguments);
    va_end(arguments);
}

bool fail_with(struct line *problem, const char *format, ...) {
    struct line line = {""}; /* An argument may be the old problem. */
    va_list arguments;
    va_start(arguments, format);
    add(&line, format, arguments);
    va_end(arguments);
    *problem = line;
    return false;
}

void line_list(struct line *line, const char *item) {
    line_add(line, "%s%s", line->text[0] ? ", " : "", item);
}
