/* Any state file is either refused, or opens as a state that can be saved and opened again unchanged. */
#include "cluster/state.h"

#include "tests/fuzz/fuzz.h"

#include <endian.h>
#include <xxhash.h>

static void check(struct slice file) {
    struct state state;
    if (state_decode(file, &state)) return;
    struct memory memory = {0};
    struct buffer saved = {.memory = &memory}, saved_again = {.memory = &memory};
    state_encode(&state, &saved);
    const char *problem = state_decode(buffer_slice(&saved), &state);
    assert(!problem);
    state_encode(&state, &saved_again);
    assert(slice_equal(buffer_slice(&saved), buffer_slice(&saved_again)));
    buffer_release(&saved);
    buffer_release(&saved_again);
}

/* The input is tried as a whole file, and as the body of one with a true checksum. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice input = {(const char *)data, size};
    check(input);

    uint64_t header[] = {htole64(STATE_FORMAT_VERSION), htole64(XXH3_64bits(data, size))};
    struct buffer file = {.memory = &(struct memory){0}};
    buffer_append(&file, SLICE("MAYFLYST"));
    buffer_append(&file, (struct slice){(const char *)header, sizeof header});
    buffer_append(&file, input);
    check(buffer_slice(&file));
    buffer_release(&file);
    return 0;
}
