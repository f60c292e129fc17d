/* deploy/cli/text.h: a line for the operator, small enough to pass by value. */
#pragma once

#include "keyspace/base/macros.h"

#include <stdbool.h>

struct line {
    char text[1024];
};

/* Each cuts what does not fit. Bytes beyond printable ASCII become '?', since servers supply some. */
PRINTF_LIKE(1) struct line line_of(const char *format, ...);
PRINTF_LIKE(2) void line_add(struct line *line, const char *format, ...);
/* Replaces `problem`, and returns false. */
PRINTF_LIKE(2) bool fail_with(struct line *problem, const char *format, ...);

/* Adds an item to a list with commas. */
void line_list(struct line *line, const char *item);
