/* node/resp/words.h: splits a line into words, with the quoting that Redis uses for inline commands and
 * for its configuration file: "double" with escapes such as \n and \x41, or 'single' with only \'. */
#pragma once

#include "keyspace/base/slice.h"

enum word_result {
    WORD_FOUND,
    WORD_END,
    WORD_UNBALANCED, /* A quote is not closed, or is followed by something other than a space. */
};

/* Takes the next word off `line`. Its bytes are written at `space`, which needs room for `line->length`. */
enum word_result words_next(struct slice *line, char *space, struct slice *word);
