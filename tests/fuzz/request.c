/* The same bytes give the same requests, and the same error, whether they arrive whole or in pieces. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/node/resp/transcript.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice bytes = {(const char *)data, size};
    struct memory memory = {0};
    for (int trusted = 0; trusted <= 1; trusted++) {
        struct buffer whole = {.memory = &memory}, pieces = {.memory = &memory};
        transcribe(&whole, bytes, SIZE_MAX, trusted);
        transcribe(&pieces, bytes, 1 + size / 64, trusted);
        assert(slice_equal(buffer_slice(&whole), buffer_slice(&pieces)));
        buffer_release(&whole);
        buffer_release(&pieces);
    }
    assert(memory.used == 0);
    return 0;
}
