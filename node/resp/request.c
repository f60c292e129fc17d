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

COLD static void grow(struct arguments *arguments) {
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

COLD static enum request_result invalid(struct arguments *arguments, const char *problem) {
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

/* Reads one request. */
struct reader {
    const char *at, *end;
    bool trusted;
    struct arguments *arguments;
};

struct header {
    enum request_result result;
    uint32_t size;
    int64_t number;
};

NEVER_INLINE static struct header read_any_header(struct slice input, const struct header_kind *kind,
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
static ALWAYS_INLINE struct header read_header(const struct reader *reader, const struct header_kind *kind) {
    const unsigned char *at = (const unsigned char *)reader->at;
    size_t left = (size_t)(reader->end - reader->at);
    if (LIKELY(left >= 5 && reader->at[0] == kind->type && at[1] - (unsigned)'1' < 9)) {
        unsigned first = at[1] - (unsigned)'0', second = at[2] - (unsigned)'0';
        if (is_line_end(reader->at + 2)) return (struct header){REQUEST_WHOLE, 4, first};
        if (LIKELY(second < 10 && is_line_end(reader->at + 3)))
            return (struct header){REQUEST_WHOLE, 5, first * 10 + second};
    }
    return read_any_header((struct slice){reader->at, left}, kind, reader->arguments);
}

/* Moves past one bulk string, if it is whole. */
static ALWAYS_INLINE enum request_result read_bulk(struct reader *reader, struct slice *bulk) {
    struct header header = read_header(reader, &bulk_header);
    if (UNLIKELY(header.result != REQUEST_WHOLE)) return header.result;
    *bulk = (struct slice){reader->at + header.size, (size_t)header.number};
    if (UNLIKELY(bulk->length > UNTRUSTED_BULK_MAX)) {
        if (bulk->length > STRING_MAX) return invalid(reader->arguments, bulk_header.malformed);
        if (!reader->trusted) return invalid(reader->arguments, "unauthenticated bulk length");
    }
    if (UNLIKELY((size_t)(reader->end - bulk->data) < bulk->length + 2)) return REQUEST_PARTIAL;
    if (UNLIKELY(!is_line_end(bulk->data + bulk->length)))
        return invalid(reader->arguments, "invalid CRLF in request");
    reader->at = bulk->data + bulk->length + 2;
    return REQUEST_WHOLE;
}

/* Checks what has come of an unfinished request since `progress`, and moves that on. */
NEVER_INLINE static enum request_result check_rest(struct request_progress *progress, struct reader reader) {
    const char *start = reader.at;
    for (reader.at += progress->checked; progress->arguments_left > 0; progress->arguments_left--) {
        enum request_result result = read_bulk(&reader, &(struct slice){0});
        if (result != REQUEST_WHOLE) return result;
        progress->checked = (size_t)(reader.at - start);
    }
    return REQUEST_WHOLE;
}

static ALWAYS_INLINE enum request_result parse_array(struct request_progress *progress,
                                                     struct reader *reader) {
    if (UNLIKELY(progress->arguments_left > 0)) {
        enum request_result result = check_rest(progress, *reader);
        if (result != REQUEST_WHOLE) return result;
    }
    const char *start = reader->at;
    struct header header = read_header(reader, &array_header);
    if (UNLIKELY(header.result != REQUEST_WHOLE)) return header.result;
    if (UNLIKELY(header.number > UNTRUSTED_ARGUMENTS_MAX)) {
        if (header.number > REQUEST_ARGUMENTS_MAX) return invalid(reader->arguments, array_header.malformed);
        if (!reader->trusted) return invalid(reader->arguments, "unauthenticated multibulk length");
    }
    reader->at += header.size;
    for (int64_t left = header.number; left > 0; left--) {
        struct slice bulk = {0};
        enum request_result result = read_bulk(reader, &bulk);
        if (UNLIKELY(result != REQUEST_WHOLE)) {
            *progress = (struct request_progress){(size_t)(reader->at - start), (size_t)left};
            return result;
        }
        push(reader->arguments, bulk);
    }
    return REQUEST_WHOLE;
}

/* Returns its size in the header. */
NEVER_INLINE static struct header parse_inline(struct slice input, struct arguments *arguments) {
    const char *end = memchr(input.data, '\n', MIN(input.length, REQUEST_LINE_MAX + 1));
    if (!end)
        return (struct header){input.length > REQUEST_LINE_MAX ? invalid(arguments, "too big inline request")
                                                               : REQUEST_PARTIAL};
    struct slice line = {input.data, (size_t)(end - input.data)}, word;
    enum word_result result;
    while ((result = words_next(&line, arguments->unquoted + arguments->unquoted_length, &word)) ==
           WORD_FOUND) {
        arguments->unquoted_length += word.length;
        push(arguments, word);
    }
    if (result == WORD_UNBALANCED) return (struct header){invalid(arguments, "unbalanced quotes in request")};
    return (struct header){REQUEST_WHOLE, (uint32_t)(end - input.data) + 1};
}

enum request_result request_parse(struct request_progress *progress, struct slice *input, bool trusted,
                                  struct arguments *arguments) {
    if (input->length == 0) return REQUEST_PARTIAL;
    struct reader reader = {input->data, input->data + input->length, trusted, arguments};
    size_t count = arguments->count;
    enum request_result result;
    if (LIKELY(input->data[0] == array_header.type)) {
        result = parse_array(progress, &reader);
    } else {
        struct header line = parse_inline(*input, arguments);
        result = line.result;
        reader.at += line.size;
    }
    if (LIKELY(result == REQUEST_WHOLE)) {
        *input = (struct slice){reader.at, (size_t)(reader.end - reader.at)};
    } else {
        arguments->count = count;
    }
    return result;
}
