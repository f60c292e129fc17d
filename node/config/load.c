#include "node/config/load.h"

#include "keyspace/base/pack.h"
#include "node/config/lines.h"
#include "node/config/types.h"

#include <ctype.h>

enum {
    QUOTED_NAME_MAX = 64,
    INCLUDE_DEPTH_MAX = 8,
};

/* One text, or the flags, while it is read. */
struct reading {
    const struct loader *loader;
    struct lines lines;  /* Without an origin for the flags. */
    struct buffer words; /* A pack of the current line or flag: the name, and then its values. */
    struct buffer space;
};

/* Quotes only the part that looks like a name: the rest of `requirepass:abc` is a secret. */
static bool refuse_name(struct slice name, struct buffer *problem) {
    size_t length = 0;
    for (; length < MIN(name.length, (size_t)QUOTED_NAME_MAX); length++) {
        unsigned char c = (unsigned char)name.data[length];
        if (!isalnum(c) && c != '-' && c != '_') break;
    }
    buffer_printf(problem, "unknown setting '%.*s%s'", (int)length, name.data,
                  length < name.length ? "..." : "");
    if (length == name.length) return false;
    if (!isascii(name.data[length])) return config_refuse(problem, " (it holds a character outside ASCII)");
    if (setting_find((struct slice){name.data, length}))
        return config_refuse(problem, " (put a space between the name and the value)");
    return false;
}

static bool parse_values(struct reading *reading, const struct setting *setting, struct slice values,
                         struct buffer *reason) {
    if (values.length == 0) return config_refuse(reason, "a value is missing");
    if (setting->type->parse_line)
        return setting->type->parse_line((char *)reading->loader->config + setting->offset, values, reason);
    struct buffer *joined = &reading->space;
    joined->length = 0;
    buffer_append(joined, pack_take(&values));
    if (values.length > 0 && !setting->type->is_list)
        return config_refuse(
            reason, "takes one value (quote a value that holds spaces; a comment needs its own line)");
    while (values.length > 0) {
        buffer_append(joined, SLICE(" "));
        buffer_append(joined, pack_take(&values));
    }
    return setting_parse(setting, reading->loader->config, buffer_slice(joined), reason);
}

static bool assign(struct reading *reading, const struct setting *setting, struct slice values,
                   struct buffer *reason) {
    size_t start = reason->length;
    buffer_printf(reason, "%s: ", setting->name);
    if (!parse_values(reading, setting, values, reason)) return false;
    reason->length = start;
    return true;
}

static void format_place(const struct reading *reading, struct buffer *text) {
    if (reading->lines.origin) {
        lines_format_place(&reading->lines, text);
    } else {
        buffer_append(text, SLICE("command line: "));
    }
}

static bool note_user(struct reading *reading, struct slice values) {
    reading->space.length = 0;
    format_place(reading, &reading->space);
    pack_append(reading->loader->user_lines, buffer_slice(&reading->space));
    pack_append(reading->loader->user_lines, values);
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): INCLUDE_DEPTH_MAX bounds it. */
static bool include(struct reading *reading, struct slice values, struct buffer *reason) {
    struct loader inner = *reading->loader;
    inner.problem = reason;
    struct slice name = values.length > 0 ? pack_take(&values) : values;
    if (name.length == 0 || name.length > CONFIG_PATH_MAX || values.length > 0)
        return config_refuse(reason, "include: takes one path");
    if (++inner.depth > INCLUDE_DEPTH_MAX)
        return config_refuse(reason, "include: nested too deeply; does a file include itself?");
    reading->space.length = 0;
    buffer_append(&reading->space, name);
    buffer_append(&reading->space, SLICE("\0"));

    struct buffer paths = {.memory = reason->memory};
    inner.disk->expand(config_path(inner.config, reading->space.data).text, &paths);
    bool loaded = true;
    for (size_t at = 0; loaded && at < paths.length; at += strlen(paths.data + at) + 1)
        loaded = loader_read_file(&inner, paths.data + at);
    buffer_release(&paths);
    return loaded;
}

static bool obey_words(struct reading *reading, struct buffer *reason) {
    struct slice values = {reading->words.data, reading->words.length}, name = pack_take(&values);
    if (reading->loader->user_lines && slice_is(name, "user")) return note_user(reading, values);
    if (reading->loader->disk && slice_is(name, "include")) return include(reading, values, reason);
    const struct setting *setting = setting_find(name);
    return setting ? assign(reading, setting, values, reason) : refuse_name(name, reason);
}

static bool read_line(void *context, struct slice line, struct buffer *reason) {
    struct reading *reading = context;
    reading->words.length = 0;
    if (!pack_quoted_words(line, &reading->words, reason)) return false;
    return reading->words.length == 0 || obey_words(reading, reason);
}

static struct reading reading_make(const struct loader *loader, struct lines lines) {
    struct buffer empty = {.memory = loader->problem->memory};
    return (struct reading){loader, lines, empty, empty};
}

static void reading_release(struct reading *reading) {
    buffer_release(&reading->words);
    buffer_release(&reading->space);
}

bool loader_read_text(const struct loader *loader, struct slice text, const char *origin) {
    struct reading reading = reading_make(loader, (struct lines){text, origin});
    bool loaded = lines_read(&reading.lines, read_line, &reading, loader->problem);
    reading_release(&reading);
    return loaded;
}

bool loader_read_file(const struct loader *loader, const char *path) {
    struct buffer text = {.memory = loader->problem->memory};
    bool loaded = disk_read(loader->disk, path, &text, loader->problem) &&
                  loader_read_text(loader, buffer_slice(&text), path);
    buffer_release(&text);
    return loaded;
}
/* NOLINTEND(misc-no-recursion) */

bool config_load_text(struct config *config, struct slice text, const char *origin, struct buffer *problem) {
    return loader_read_text(&(struct loader){config, problem}, text, origin);
}

static bool is_flag(const char *argument) {
    return slice_has_prefix(slice_of(argument), SLICE("--"));
}

/* Reads the flag at `*flags`, and moves past it and its values. */
static bool read_flag(struct reading *reading, char *const **flags, char *const *end, struct buffer *reason) {
    const char *flag = *(*flags)++;
    if (!is_flag(flag)) return config_refuse(reason, "expected a setting, written --name value");

    /* redis-server also takes "--name value" as one argument, and reads it like a line of its file. */
    const char *name = flag + 2;
    size_t length = strcspn(name, "= ");
    if (name[length] == ' ' && length > 0) return read_line(reading, slice_of(name), reason);

    reading->words.length = 0;
    pack_append(&reading->words, (struct slice){name, length});
    bool has_value = name[length] == '=';
    if (has_value) pack_append(&reading->words, slice_of(name + length + 1));
    /* The first word is a value whatever it looks like, since a password may start with dashes. But a bare
     * --save turns snapshots off. */
    if (!has_value && strcmp(name, "save") == 0 && (*flags == end || is_flag(**flags)))
        return read_line(reading, SLICE("save ''"), reason);
    for (; *flags < end && (!has_value || !is_flag(**flags)); has_value = true)
        pack_append(&reading->words, slice_of(*(*flags)++));
    return obey_words(reading, reason);
}

bool loader_read_flags(const struct loader *loader, size_t count, char *const *flags) {
    if (count == 0) return true;
    struct reading reading = reading_make(loader, (struct lines){0});
    struct buffer reason = {.memory = loader->problem->memory};
    bool loaded = true;
    for (char *const *end = flags + count; loaded && flags < end;)
        loaded = read_flag(&reading, &flags, end, &reason);
    if (!loaded) {
        format_place(&reading, loader->problem);
        buffer_append(loader->problem, buffer_slice(&reason));
    }
    buffer_release(&reason);
    reading_release(&reading);
    return loaded;
}

void config_format_shard(const struct config *config, struct buffer *text) {
    for (const struct setting *setting = settings; setting->name; setting++)
        if (setting->flags & SETTING_SHARD) setting_format_line(setting, config, text);
}

bool config_load_shard(struct config *config, struct slice text, struct buffer *problem) {
    struct config sent = *config;
    bool loaded = config_load_text(&sent, text, "the primary's settings", problem);
    struct buffer own = {.memory = problem->memory};
    config_format_shard(&sent, &own);
    loaded &= config_load_text(config, buffer_slice(&own), "the shard's settings", problem);
    buffer_release(&own);
    return loaded;
}

void config_format_help(struct buffer *text) {
    for (const struct setting *setting = settings; setting->name; setting++) {
        buffer_printf(text, "  --%s %s\n      %s", setting->name,
                      setting->default_text[0] ? setting->default_text : "\"\"", setting->help);
        for (size_t i = 0; setting->choices && setting->choices[i]; i++)
            buffer_printf(text, "%s%s", i == 0 ? ": " : " or ", setting->choices[i]);
        buffer_append(text, SLICE("\n"));
    }
}
