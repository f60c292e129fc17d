/* Any text either gets a printable message, or loads to users whose own text means exactly the same. */
#include "node/acl/users.h"
#include "tests/fuzz/fuzz.h"

static void check_same_commands(const struct user *a, const struct user *b, const struct catalog *catalog) {
    assert(a->selector_count == b->selector_count);
    for (size_t s = 0; s < a->selector_count; s++) {
        for (const struct catalog_entry *entry = catalog->entries; entry < catalog->entries + catalog->count;
             entry++)
            assert(selector_allows_command(&a->selectors[s], catalog, entry) ==
                   selector_allows_command(&b->selectors[s], catalog, entry));
        assert(slice_equal(buffer_slice(&a->selectors[s].first_arguments),
                           buffer_slice(&b->selectors[s].first_arguments)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct catalog catalog;
    if (catalog.count == 0) catalog_init(&catalog, SERVICE_DATA);
    struct memory memory = {0};
    struct buffer problem = {.memory = &memory}, saved = problem, saved_again = problem;
    struct users users = {{&catalog, &memory, size % 2}}, again = {{&catalog, &memory, size % 3}};
    bool loaded = users_load(&users, (struct slice){(const char *)data, size}, "fuzz.acl", &problem);
    assert(loaded == (problem.length == 0));
    for (size_t i = 0; i < problem.length; i++) assert(problem.data[i] >= ' ' && problem.data[i] <= '~');

    users_format(&users, &saved);
    loaded = users_load(&again, buffer_slice(&saved), "saved.acl", &problem);
    assert(loaded && again.count == users.count);
    users_format(&again, &saved_again);
    assert(slice_equal(buffer_slice(&saved), buffer_slice(&saved_again)));
    for (size_t i = 0; i < users.count; i++) check_same_commands(users.sorted[i], again.sorted[i], &catalog);

    users_release(&users);
    users_release(&again);
    buffer_release(&problem);
    buffer_release(&saved);
    buffer_release(&saved_again);
    assert(memory.used == 0);
    return 0;
}
