/* tests/sim/template.h: commands written with placeholders, each a `$` and a letter. */
#pragma once

#include "keyspace/base/buffer.h"

typedef void template_filler(void *context, char placeholder, struct buffer *command);

/* Returns the command, which replaces what the buffer held. */
static inline const char *template_fill(struct buffer *command, const char *template, template_filler *fill,
                                        void *context) {
    command->length = 0;
    for (const char *mark; (mark = strchr(template, '$')); template = mark + 2) {
        buffer_append(command, (struct slice){template, (size_t)(mark - template)});
        fill(context, mark[1], command);
    }
    buffer_append(command, (struct slice){template, strlen(template) + 1});
    return command->data;
}
