#include "node/commands/help.h"

#include "node/commands/catalog.h"

#include <ctype.h>

struct capitals {
    char text[32];
};

/* Up to the end of the name, or its bar. */
static struct capitals in_capitals(const char *name) {
    struct capitals capitals = {""};
    for (size_t i = 0; i + 1 < sizeof capitals.text && name[i] && name[i] != '|'; i++)
        capitals.text[i] = (char)toupper(name[i]);
    return capitals;
}

/* Each line of `text` follows `lead`. Returns how many there are. */
static size_t reply_lines(struct call *call, const char *lead, const char *text) {
    for (size_t count = 1;; count++) {
        int length = (int)strcspn(text, "\n");
        call->words->length = 0;
        buffer_printf(call->words, length > 0 ? "%s %.*s" : "%s%.*s", lead, length, text);
        reply_status(call->reply, buffer_slice(call->words));
        if (!text[length]) return count;
        text += length + 1;
    }
}

static size_t reply_help(struct call *call, const char *name, struct help help) {
    if (!help.summary) return 0;
    size_t count = reply_lines(call, name, help.arguments);
    return count + reply_lines(call, "   ", help.summary);
}

enum status help_reply(struct call *call) {
    const struct catalog_entry *parent = call->listed;
    while (!parent->command->subcommands) parent--;
    const char *name = parent->command->name;
    size_t start = call->reply->bytes.length;
    size_t count =
        reply_lines(call, in_capitals(name).text, "<subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    count += reply_help(call, "(no subcommand)", parent->command->help);
    for (const struct catalog_entry *child = parent + 1; child <= parent + parent->subcommand_count; child++)
        count +=
            reply_help(call, in_capitals(child->command->name + strlen(name) + 1).text, child->command->help);
    count += reply_help(call, "HELP", (struct help){"", "Print this help."});
    reply_insert_header(call->reply, start, reply_array, count);
    return STATUS_OK;
}

static enum status refuse(struct call *call, const char *complaint) {
    return call_fail(call, "ERR %s '%.*s'. Try %s HELP.", complaint, QUOTED(call->args[1]),
                     in_capitals(call->command->name).text);
}

enum status help_refuse_subcommand(struct call *call) {
    return refuse(call, "unknown subcommand");
}

enum status help_refuse_arguments(struct call *call) {
    return refuse(call, "unknown subcommand or wrong number of arguments for");
}
