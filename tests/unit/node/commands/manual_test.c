/* Keeps the manual's page of commands equal to the command table. With MAYFLY_REWRITE set, rewrites it. */
#include "node/commands/catalog.h"
#include "tests/unit/support.h"

#include <ctype.h>

#define PAGE "docs/commands.md"

static const char introduction[] =
    "<!-- Generated from the command table. To update: MAYFLY_REWRITE=1 ctest -R unit-node-commands-manual "
    "-->\n"
    "# Commands\n"
    "\n"
    "These commands take Redis's options and give its replies, apart from the [known "
    "differences](compatibility.md).\n"
    "Any other gets an error. `SENTINEL` is offered only on `sentinel-port`: see [Connecting "
    "clients](clients.md#through-sentinel).\n"
    "\n"
    "- **Data.** A write needs the primary. A read runs on any node that is serving. The rest use no value.\n"
    "- **Keys.** Their positions among the arguments, where the command's name is 0.\n";

static void write_name(const struct command *command, struct buffer *page) {
    for (const char *letter = command->name; *letter; letter++)
        buffer_printf(page, "%c", *letter == '|' ? ' ' : toupper(*letter));
}

static const char *use_of_data(unsigned flags) {
    if (flags & RUNS_QUEUE) return "as its commands";
    if (flags & WRITES) return "write";
    if (flags & READS) return flags & MAY_WRITE ? "read, may write" : "read";
    return "";
}

static void write_keys(const struct key_positions *keys, struct buffer *page) {
    if (keys->first > 0) buffer_printf(page, "%d", keys->first);
    if (keys->last > keys->first) buffer_printf(page, " to %d", keys->last);
    if (keys->last < 0) buffer_printf(page, " to the last%s", keys->last == -1 ? "" : " but one");
    if (keys->step > 1) buffer_printf(page, ", in steps of %d", keys->step);
    if (!keys->more) return;
    buffer_printf(page, "%s%s", keys->first > 0 ? ", and " : "",
                  keys->more == keys_counted_at_1   ? "as many as 1 says"
                  : keys->more == keys_counted_at_2 ? "as many as 2 says"
                                                    : "as its arguments say");
}

static int by_group_and_name(const void *left, const void *right) {
    const struct catalog_entry *a = left, *b = right;
    int order = strcmp(a->family->group, b->family->group);
    return order != 0 ? order : strcmp(a->command->name, b->command->name);
}

static void write_page(struct buffer *page) {
    static struct catalog catalog;
    catalog_init(&catalog, SERVICE_DATA);
    qsort(catalog.entries, catalog.count, sizeof catalog.entries[0], by_group_and_name);
    buffer_append(page, slice_of(introduction));
    const char *group = "";
    for (const struct catalog_entry *entry = catalog.entries; entry < catalog.entries + catalog.count;
         entry++) {
        if (!entry->command->handler) continue;
        if (strcmp(group, entry->family->group) != 0) {
            group = entry->family->group;
            buffer_printf(page, "\n## %c%s\n\n| Command | Data | Keys |\n|---|---|---|\n", toupper(*group),
                          group + 1);
        }
        buffer_printf(page, "| `");
        write_name(entry->command, page);
        buffer_printf(page, "` | %s | ", use_of_data(entry->command->flags));
        write_keys(&entry->command->keys, page);
        buffer_printf(page, " |\n");
    }
}

TEST(the_manual_lists_exactly_the_command_table) {
    struct memory memory = {0};
    struct buffer page = {.memory = &memory}, stored = {.memory = &memory};
    write_page(&page);
    bool rewrites = getenv("MAYFLY_REWRITE");
    FILE *file = fopen(PAGE, rewrites ? "w+" : "r");
    if (!file) fail_msg("run this from the root of the repository");
    if (file) {
        if (rewrites) fwrite(page.data, 1, page.length, file);
        assert_int_equal(fseek(file, 0, SEEK_SET), 0);
        stored.length = fread(buffer_reserve(&stored, page.length + 1), 1, page.length + 1, file);
        fclose(file);
    }
    bool is_current = slice_equal(buffer_slice(&stored), buffer_slice(&page));
    buffer_release(&stored);
    buffer_release(&page);
    if (!is_current) fail_msg(PAGE " is stale: run this again with MAYFLY_REWRITE=1");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_lists_exactly_the_command_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
