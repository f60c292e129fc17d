#include "node/resp/words.h"

#include <ctype.h>
#include <stdlib.h>

static char take(struct slice *line) {
    char c = line->data[0];
    *line = slice_skip(*line, 1);
    return c;
}

static bool starts_with_space(struct slice line) {
    return line.length > 0 && isspace((unsigned char)line.data[0]);
}

/* Takes what follows a backslash between double quotes. */
static char take_escape(struct slice *line) {
    char c = take(line);
    if (c == 'x' && line->length >= 2 && isxdigit((unsigned char)line->data[0]) &&
        isxdigit((unsigned char)line->data[1])) {
        char digits[] = {line->data[0], line->data[1], '\0'};
        *line = slice_skip(*line, 2);
        return (char)strtol(digits, NULL, 16);
    }
    switch (c) {
    case 'a': return '\a';
    case 'b': return '\b';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return c;
    }
}

/* Takes the rest of a word, from just after its opening quote. */
static enum word_result take_quoted(struct slice *line, char quote, char *space, size_t *length) {
    while (line->length > 0) {
        char c = take(line);
        if (c == quote) return line->length == 0 || starts_with_space(*line) ? WORD_FOUND : WORD_UNBALANCED;
        if (c == '\\' && line->length > 0 && (quote == '"' || line->data[0] == '\'')) c = take_escape(line);
        space[(*length)++] = c;
    }
    return WORD_UNBALANCED;
}

enum word_result words_next(struct slice *line, char *space, struct slice *word) {
    while (starts_with_space(*line)) take(line);
    if (line->length == 0) return WORD_END;

    *word = (struct slice){space, 0};
    while (line->length > 0) {
        char c = take(line);
        /* As in Redis, a form feed or a vertical tab is skipped before a word, but does not end one. */
        if (c == ' ' || c == '\t' || c == '\r' || c == '\n') break;
        if (c == '"' || c == '\'') return take_quoted(line, c, space, &word->length);
        space[word->length++] = c;
    }
    return WORD_FOUND;
}
