/* tests/unit/node/resp/transcript.h: what the request parser makes of some bytes, as text to compare.
 * The fuzzer uses it too. */
#pragma once

#include "node/resp/request.h"

#include <assert.h>

static inline void transcribe_request(struct buffer *transcript, const struct arguments *arguments,
                                      size_t first) {
    for (size_t i = first; i < arguments->count; i++) {
        buffer_append(transcript, SLICE("<"));
        buffer_append(transcript, arguments->items[i]);
        buffer_append(transcript, SLICE(">"));
    }
    buffer_append(transcript, SLICE(";"));
}

/* Feeds `bytes` in pieces of `step`. Each request is written `<word><word>;`. An invalid one ends the
 * transcript with `!` and the problem, and an unfinished one with `...`. */
static inline void transcribe(struct buffer *transcript, struct slice bytes, size_t step, bool trusted) {
    static struct arguments arguments;
    arguments.memory = transcript->memory;
    struct request_progress progress = {0};
    enum request_result result = REQUEST_PARTIAL;
    size_t taken = 0;
    for (size_t arrived = 0; arrived < bytes.length && result != REQUEST_INVALID;) {
        arrived += MIN(step, bytes.length - arrived);
        /* The bytes move between reads, and end where their block does, so that ASan sees a stale or long
         * read. */
        size_t size = arrived - taken;
        char *block = memcpy(memory_allocate(transcript->memory, size), bytes.data + taken, size);
        struct slice input = {block, size};
        arguments_clear(&arguments);
        size_t first = 0;
        while ((result = request_parse(&progress, &input, trusted, &arguments)) == REQUEST_WHOLE) {
            transcribe_request(transcript, &arguments, first);
            if (!arguments_have_room(&arguments)) arguments_clear(&arguments);
            first = arguments.count;
        }
        assert(arguments.count == first);
        taken = arrived - input.length;
        memory_free(transcript->memory, block, size);
    }
    if (result == REQUEST_INVALID) {
        buffer_printf(transcript, "!%s", arguments.problem);
    } else if (taken < bytes.length) {
        buffer_append(transcript, SLICE("..."));
    }
    arguments_release(&arguments);
}
