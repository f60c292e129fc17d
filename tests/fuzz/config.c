/* Any text either loads, to values that read back as they are shown, or gets a printable message. */
#include "node/config/load.h"
#include "tests/fuzz/fuzz.h"

static void check_values_read_back(const struct config *config, struct memory *memory) {
    struct config copy = {0};
    for (const struct setting *setting = settings; setting->name; setting++) {
        struct buffer shown = {.memory = memory}, shown_again = {.memory = memory};
        setting_format(setting, config, &shown);
        bool parsed = setting_parse(setting, &copy, buffer_slice(&shown), &shown_again);
        assert(parsed);
        setting_format(setting, &copy, &shown_again);
        assert(slice_equal(buffer_slice(&shown), buffer_slice(&shown_again)));
        buffer_release(&shown);
        buffer_release(&shown_again);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct memory memory = {0};
    struct buffer problem = {.memory = &memory};
    struct config config;
    config_set_defaults(&config);
    bool loaded =
        config_load_text(&config, (struct slice){(const char *)data, size}, "fuzz.conf", &problem) &&
        config_finish(&config, &problem);
    assert(loaded == (problem.length == 0));
    for (size_t i = 0; i < problem.length; i++) assert(problem.data[i] >= ' ' && problem.data[i] <= '~');
    check_values_read_back(&config, &memory);
    buffer_release(&problem);
    assert(memory.used == 0);
    return 0;
}
