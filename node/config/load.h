/* node/config/load.h: reads settings from a file's text and from flags, as redis-server takes them.
 * Each call that fails appends a message for the operator to `problem`. */
#pragma once

#include "node/config/disk.h"
#include "node/config/finish.h"
#include "node/config/settings.h"

struct loader {
    struct config *config;
    struct buffer *problem;
    const struct disk *disk; /* Without it, `include` is refused. */
    /* Without it, `user` is refused. A pack, which gains two words for each such line: its place, for
     * messages, and a pack of its name and rules. */
    struct buffer *user_lines;
    unsigned depth; /* Of includes. */
};

/* `origin` names the text in messages, which also give the line. */
MUST_USE bool loader_read_text(const struct loader *loader, struct slice text, const char *origin);
MUST_USE bool loader_read_file(const struct loader *loader, const char *path);
/* `--name value ...` or `--name=value` */
MUST_USE bool loader_read_flags(const struct loader *loader, size_t count, char *const *flags);

/* For text that holds nothing but settings. */
MUST_USE bool config_load_text(struct config *config, struct slice text, const char *origin,
                               struct buffer *problem);

/* Appends the shard's settings, as text that config_load_shard reads. That changes no other setting. */
void config_format_shard(const struct config *config, struct buffer *text);
MUST_USE bool config_load_shard(struct config *config, struct slice text, struct buffer *problem);

/* Appends the list of settings for --help. */
void config_format_help(struct buffer *text);
