#include "node/resp/request.h"

#include "keyspace/base/number.h"
#include "keyspace/entry.h"
#include "node/resp/words.h"

#include <stdio.h>

enum {
    UNTRUSTED_ARGUMENTS_MAX = 10,
    UNTRUSTED_BULK_MAX = 16 * 1024
};

void arguments_release(struct arguments *arguments) {
    memory_free(arguments->memory, arguments->items, arguments->capacity * sizeof(struct slice));
    arguments->items = NULL;
    arguments->capacity = 0;
    arguments_clear(arguments);
}

static void grow(struct arguments *arguments) {
    size_t capacity = MAX(2 * arguments->capacity, 256);
    arguments->items =
        memory_resize(arguments->memory, arguments->items, arguments->capacity * sizeof(struct slice),
                      capacity * sizeof(struct slice));
    arguments->capacity = capacity;
}

static inline void push(struct arguments *arguments, struct slice argument) {
    if (UNLIKELY(arguments->count == arguments->capacity)) grow(arguments);
    arguments->items[arguments->count++] = argument;
}

static enum request_result invalid(struct arguments *arguments, const char *problem) {
    snprintf(arguments->problem, sizeof arguments->problem, "%s", problem);
    return REQUEST_INVALID;
}

struct header_kind {
    char type;
    const char *too_long, *malformed;
};

static const struct header_kind array_header = {'*', "too big mbulk count string",
                                                "invalid multibulk length"};
static const struct header_kind bulk_header = {'$', "too big bulk count string", "invalid bulk length"};

struct header {
    enum request_result result;
    uint32_t size;
    int64_t number;
};

static struct header read_any_header(struct slice input, const struct header_kind *kind,
                                     struct arguments *arguments) {
    const char *end = memchr(input.data, '\r', MIN(input.length, REQUEST_LINE_MAX + 1));
    if (!end)
        return (struct header){input.length > REQUEST_LINE_MAX ? invalid(arguments, kind->too_long)
                                                               : REQUEST_PARTIAL};
    struct slice line = {input.data, (size_t)(end - input.data)};
    if (line.length + 2 > input.length) return (struct header){REQUEST_PARTIAL};
    if (input.data[0] != kind->type) {
        snprintf(arguments->problem, sizeof arguments->problem, "expected '%c', got '%c'", kind->type,
                 input.data[0] ? input.data[0] : ' ');
        return (struct header){REQUEST_INVALID};
    }
    int64_t number;
    if (!number_parse(slice_skip(line, 1), &number) || end[1] != '\n')
        return (struct header){invalid(arguments, kind->malformed)};
    return (struct header){REQUEST_WHOLE, (uint32_t)line.length + 2, number};
}

static inline bool is_line_end(const char *at) {
    return memcmp(at, "\r\n", 2) == 0;
}

/* Nearly every header has one or two digits. */
static inline struct header read_header(struct slice input, const struct header_kind *kind,
                                        struct arguments *arguments) {
    const char *at = input.data;
    if (LIKELY(input.length >= 5 && at[0] == kind->type && at[1] >= '1' && at[1] <= '9')) {
        if (is_line_end(at + 2)) return (struct header){REQUEST_WHOLE, 4, at[1] - '0'};
        if (at[2] >= '0' && at[2] <= '9' && is_line_end(at + 3))
            return (struct header){REQUEST_WHOLE, 5, (at[1] - '0') * 10 + (at[2] - '0')};
    }
    return read_any_header(input, kind, arguments);
}

/* Checks bulk strings from where `progress` stands, and moves it on. Keeps them only if `keep`. */
static inline enum request_result read_bulks(struct request_progress *progress, struct slice input,
                                             bool trusted, struct arguments *arguments, bool keep) {
    for (; progress->arguments_left > 0; progress->arguments_left--) {
        struct slice rest = slice_skip(input, progress->checked);
        struct header header = read_header(rest, &bulk_header, arguments);
        if (UNLIKELY(header.result != REQUEST_WHOLE)) return header.result;
        size_t length = (size_t)header.number;
        if (UNLIKELY(length > UNTRUSTED_BULK_MAX)) {
            if (length > STRING_MAX) return invalid(arguments, bulk_header.malformed);
            if (!trusted) return invalid(arguments, "unauthenticated bulk length");
        }
        if (UNLIKELY(rest.length < header.size + length + 2)) return REQUEST_PARTIAL;
        if (UNLIKELY(!is_line_end(rest.data + header.size + length)))
            return invalid(arguments, "invalid CRLF in request");
        if (keep) push(arguments, (struct slice){rest.data + header.size, length});
        progress->checked += header.size + length + 2;
    }
    return REQUEST_WHOLE;
}

static enum request_result parse_array(struct request_progress *progress, struct slice *input, bool trusted,
                                       struct arguments *arguments) {
    if (UNLIKELY(progress->arguments_left > 0)) {
        enum request_result result = read_bulks(progress, *input, trusted, arguments, false);
        if (result != REQUEST_WHOLE) return result;
    }
    struct header header = read_header(*input, &array_header, arguments);
    if (UNLIKELY(header.result != REQUEST_WHOLE)) return header.result;
    if (UNLIKELY(header.number > UNTRUSTED_ARGUMENTS_MAX)) {
        if (header.number > REQUEST_ARGUMENTS_MAX) return invalid(arguments, array_header.malformed);
        if (!trusted) return invalid(arguments, "unauthenticated multibulk length");
    }

    struct request_progress reached = {header.size, (size_t)MAX(header.number, 0)};
    enum request_result result = read_bulks(&reached, *input, trusted, arguments, true);
    if (result == REQUEST_WHOLE) *input = slice_skip(*input, reached.checked);
    if (result == REQUEST_PARTIAL) *progress = reached;
    return result;
}

static enum request_result parse_inline(struct slice *input, struct arguments *arguments) {
    const char *end = memchr(input->data, '\n', MIN(input->length, REQUEST_LINE_MAX + 1));
    if (!end)
        return input->length > REQUEST_LINE_MAX ? invalid(arguments, "too big inline request")
                                                : REQUEST_PARTIAL;
    size_t size = (size_t)(end - input->data) + 1;
    struct slice line = {input->data, size - 1}, word;
    enum word_result result;
    while ((result = words_next(&line, arguments->unquoted + arguments->unquoted_length, &word)) ==
           WORD_FOUND) {
        arguments->unquoted_length += word.length;
        push(arguments, word);
    }
    if (result == WORD_UNBALANCED) return invalid(arguments, "unbalanced quotes in request");
    *input = slice_skip(*input, size);
    return REQUEST_WHOLE;
}

enum request_result request_parse(struct request_progress *progress, struct slice *input, bool trusted,
                                  struct arguments *arguments) {
    if (input->length == 0) return REQUEST_PARTIAL;
    size_t count = arguments->count;
    enum request_result result = input->data[0] == '*' ? parse_array(progress, input, trusted, arguments)
                                                       : parse_inline(input, arguments);
    if (result != REQUEST_WHOLE) arguments->count = count;
    return result;
}
