/* Any bytes are safe to count, merge and add to, and each of those agrees with the registers. */
#include "node/commands/sketch.h"
#include "tests/fuzz/fuzz.h"

static void check_registers(const struct buffer *sketch, const struct registers *expected) {
    struct registers registers = {0};
    bool is_sound =
        sketch_has_sound_header(buffer_slice(sketch)) && sketch_merge(&registers, buffer_slice(sketch));
    assert(is_sound && memcmp(&registers, expected, sizeof registers) == 0);
}

/* What passes over every register is slow under a fuzzer, and so is done only if `is_thorough`. */
static void exercise(struct buffer *sketch, struct sketch_mark mark, bool is_thorough) {
    struct registers registers = {0};
    int64_t count = 0;
    bool is_sound = sketch_merge(&registers, buffer_slice(sketch)), has_changed = false;
    bool is_countable = sketch_count(buffer_slice(sketch), &count);
    bool was_added = sketch_add(sketch, mark, &has_changed);
    assert(is_countable == is_sound && count >= 0);
    if (!is_sound) return;
    assert(!is_thorough || count == registers_count(&registers));
    assert(was_added && has_changed == (mark.rank > registers.ranks[mark.index]));
    if (has_changed) registers.ranks[mark.index] = (uint8_t)mark.rank;
    check_registers(sketch, &registers);
    sketch_assign(sketch, &registers, false);
    check_registers(sketch, &registers);
}

/* The input is a mark in three bytes, and a value. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    struct sketch_mark mark = {(unsigned)(data[0] << 8 | data[1]) % REGISTER_COUNT, data[2] % 51U + 1};
    struct slice value = {(const char *)data + 3, size - 3};
    if (!sketch_has_sound_header(value)) return 0;
    struct buffer sketch = {.memory = &(struct memory){0}};
    buffer_append(&sketch, value);
    bool is_thorough = data[2] == UINT8_MAX;
    exercise(&sketch, mark, is_thorough);

    /* Chance rarely finds the one length of a dense sketch, so the bytes also fill one of those. */
    if (is_thorough) {
        sketch_assign(&sketch, &(struct registers){0}, true);
        for (size_t at = SKETCH_HEADER_BYTES; at < sketch.length; at += size)
            memcpy(sketch.data + at, data, MIN(size, sketch.length - at));
        exercise(&sketch, mark, true);
    }
    buffer_release(&sketch);
    return 0;
}
