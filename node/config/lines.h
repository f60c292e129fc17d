/* node/config/lines.h: the lines of a text file, however it was saved. Start as `{text, origin}`. */
#pragma once

#include "keyspace/base/buffer.h"

struct lines {
    struct slice rest;
    const char *origin; /* Names the text in messages. */
    size_t number;      /* Of the line last taken. */
};

struct line {
    struct slice whole;   /* With its ending, and any byte order mark. */
    struct slice content; /* Without those, or leading space. Empty for a comment. */
    struct slice ending;
};

bool lines_next(struct lines *lines, struct line *line);
void lines_format_place(const struct lines *lines, struct buffer *text); /* "origin:number: " */

/* Gives `read` the content of each line that has any. If that fails, its reason goes after the place. */
MUST_USE bool lines_read(struct lines *lines,
                         bool (*read)(void *context, struct slice content, struct buffer *reason),
                         void *context, struct buffer *problem);

/* Appends the words of `text` to a pack, and reads quotes as a config file does. */
MUST_USE bool pack_quoted_words(struct slice text, struct buffer *words, struct buffer *problem);
/* Takes the next run of bytes between white space. Quotes mean nothing to it. */
bool take_bare_word(struct slice *text, struct slice *word);

void append_printable(struct buffer *text, const char *name); /* Control characters become '?'. */
