#include "node/config/lines.h"

#include "keyspace/base/pack.h"
#include "node/config/types.h"
#include "node/resp/words.h"

#include <ctype.h>

bool lines_next(struct lines *lines, struct line *line) {
    struct slice rest = lines->rest;
    if (rest.length == 0) return false;
    /* A lone CR ends a line too, or one comment would swallow a whole file that is saved that way. */
    struct slice content = {rest.data, 0};
    while (content.length < rest.length && rest.data[content.length] != '\n' &&
           rest.data[content.length] != '\r')
        content.length++;
    struct slice ending = slice_skip(rest, content.length);
    ending.length = slice_has_prefix(ending, SLICE("\r\n")) ? 2 : MIN(ending.length, 1);
    struct slice whole = {rest.data, content.length + ending.length};

    const struct slice byte_order_mark = SLICE("\xef\xbb\xbf");
    if (slice_has_prefix(content, byte_order_mark)) content = slice_skip(content, byte_order_mark.length);
    while (content.length > 0 && isspace((unsigned char)content.data[0])) content = slice_skip(content, 1);
    if (slice_has_prefix(content, SLICE("#"))) content.length = 0;

    *line = (struct line){whole, content, ending};
    lines->rest = slice_skip(rest, whole.length);
    lines->number++;
    return true;
}

void append_printable(struct buffer *text, const char *name) {
    for (; *name; name++)
        buffer_append(text, iscntrl((unsigned char)*name) ? SLICE("?") : (struct slice){name, 1});
}

void lines_format_place(const struct lines *lines, struct buffer *text) {
    append_printable(text, lines->origin);
    buffer_printf(text, ":%zu: ", lines->number);
}

bool lines_read(struct lines *lines, bool (*read)(void *context, struct slice content, struct buffer *reason),
                void *context, struct buffer *problem) {
    if (memchr(lines->rest.data, '\0', lines->rest.length)) {
        append_printable(problem, lines->origin);
        buffer_append(problem, SLICE(": holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8"));
        return false;
    }
    struct buffer reason = {.memory = problem->memory};
    bool is_sound = true;
    for (struct line line; is_sound && lines_next(lines, &line);)
        is_sound = line.content.length == 0 || read(context, line.content, &reason);
    if (!is_sound) {
        lines_format_place(lines, problem);
        buffer_append(problem, buffer_slice(&reason));
    }
    buffer_release(&reason);
    return is_sound;
}

bool pack_quoted_words(struct slice text, struct buffer *words, struct buffer *problem) {
    struct buffer space = {.memory = words->memory};
    char *room = buffer_reserve(&space, text.length);
    struct slice word;
    enum word_result result;
    while ((result = words_next(&text, room, &word)) == WORD_FOUND) pack_append(words, word);
    buffer_release(&space);
    return result == WORD_END || config_refuse(problem, "unbalanced quotes");
}

bool take_bare_word(struct slice *text, struct slice *word) {
    while (text->length > 0 && isspace((unsigned char)text->data[0])) *text = slice_skip(*text, 1);
    *word = (struct slice){text->data, 0};
    while (word->length < text->length && !isspace((unsigned char)text->data[word->length])) word->length++;
    *text = slice_skip(*text, word->length);
    return word->length > 0;
}
