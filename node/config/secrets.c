#include "node/config/secrets.h"

#include "keyspace/base/secret.h"
#include "node/config/finish.h"
#include "node/config/lines.h"
#include "node/config/types.h"

#include <stdio.h>

static const char *text_of(const struct setting *setting, const struct config *config) {
    return (const char *)config + setting->offset;
}

/* NULL if it has none. */
static const char *file_of(const struct setting *setting, const struct config *config) {
    if (!(setting->flags & SETTING_SECRET)) return NULL;
    char name[CONFIG_NAME_MAX];
    snprintf(name, sizeof name, "%s-file", setting->name);
    const struct setting *file = setting_find(slice_of(name));
    return file && text_of(file, config)[0] ? text_of(file, config) : NULL;
}

bool secret_is_from_file(const struct setting *setting, const struct config *config) {
    return file_of(setting, config) != NULL;
}

static bool parse_secret(const struct setting *setting, struct config *config, struct slice text,
                         const char *path, struct buffer *problem) {
    const char *flaw = secret_trim(&text);
    if (!flaw) return setting_parse(setting, config, text, problem);
    append_printable(problem, path);
    return config_refuse(problem, " %s", flaw);
}

static bool read_secret(const struct setting *setting, struct config *config, const struct disk *disk,
                        struct buffer *problem) {
    struct path path = config_path(config, file_of(setting, config));
    struct buffer text = {.memory = problem->memory};
    size_t start = problem->length;
    buffer_printf(problem, "%s-file: ", setting->name);
    bool is_read = disk_read(disk, path.text, &text, problem) &&
                   parse_secret(setting, config, buffer_slice(&text), path.text, problem);
    if (is_read) problem->length = start;
    buffer_release(&text);
    return is_read;
}

bool secrets_load(struct config *config, const struct disk *disk, struct buffer *problem) {
    for (const struct setting *setting = settings; setting->name; setting++) {
        if (!secret_is_from_file(setting, config)) continue;
        if (text_of(setting, config)[0])
            return config_refuse(problem, "set %s or %s-file, but not both", setting->name, setting->name);
        if (!read_secret(setting, config, disk, problem)) return false;
    }
    return true;
}

bool secrets_match_files(const struct config *config, const struct disk *disk, struct buffer *problem) {
    struct config restarted = *config;
    for (const struct setting *setting = settings; setting->name; setting++) {
        /* One that is fixed differs only because its file has been made ready for the next start. */
        if (!secret_is_from_file(setting, config) || setting->flags & SETTING_FIXED) continue;
        if (!text_of(setting, config)[0]) continue; /* Lifted, or replaced by a user's own passwords. */
        if (!read_secret(setting, &restarted, disk, problem)) return false;
        if (strcmp(text_of(setting, config), text_of(setting, &restarted)) != 0)
            return config_refuse(problem, "%s differs from what %s-file holds: bring that file up to date",
                                 setting->name, setting->name);
    }
    return true;
}

static void blank(char *text) {
    memset(text, '*', strlen(text));
}

void secrets_blank_flags(size_t count, char *const *arguments) {
    bool is_secret = false, awaits_value = false;
    for (size_t i = 0; i < count; i++) {
        char *word = arguments[i];
        /* The first value may start with dashes too. */
        if ((is_secret && awaits_value) || !slice_has_prefix(slice_of(word), SLICE("--"))) {
            if (is_secret) blank(word);
            awaits_value = false;
            continue;
        }
        struct slice name = {word + 2, strcspn(word + 2, "= ")};
        const struct setting *setting = setting_find(name);
        is_secret = setting ? setting->flags & SETTING_SECRET : slice_is(name, "user");
        awaits_value = name.data[name.length] == '\0';
        if (is_secret && !awaits_value) blank(word + 2 + name.length + 1);
    }
}
