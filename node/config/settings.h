/* node/config/settings.h: one row for each setting, and reading and writing a config through those rows. */
#pragma once

#include "keyspace/base/buffer.h"
#include "node/config/config.h"

enum setting_flags {
    SETTING_FIXED = 1 << 0,  /* Only at start-up. */
    SETTING_SHARD = 1 << 1,  /* The primary's value holds for its replicas too. */
    SETTING_SECRET = 1 << 2, /* Its value must not reach a log or a monitor. */
    SETTING_HIDDEN = 1 << 3, /* Nor may any client see it. */
    SETTING_TLS = 1 << 4,    /* Setting it reloads the certificates. */
};

struct setting {
    const char *name;
    const struct setting_type *type;
    size_t offset;
    const char *default_text;
    const char *help;
    unsigned flags;
    int64_t minimum, maximum;   /* Of a number, or of a text's length. */
    const char *const *choices; /* In the order of their enum, and ended by NULL. */
    const char *aliases[2];
};

/* Each is ended by an empty row. */
extern const struct setting settings[];
extern const struct setting redis_settings[]; /* Those that have no effect here, or are refused. */

/* Goes from `settings` through all the rows that have a value, in both tables. NULL after the last. */
const struct setting *setting_next(const struct setting *setting);

void config_set_defaults(struct config *config);

const struct setting *setting_find(struct slice name); /* Or alias, in any case. NULL if there is none. */

/* On failure leaves `config` alone, and appends the reason, in Redis's words, to `problem`. No reason quotes
 * `text`, since a slip can put a secret anywhere. */
MUST_USE bool setting_parse(const struct setting *setting, struct config *config, struct slice text,
                            struct buffer *problem);
/* Appends the value as CONFIG GET shows it. setting_parse reads it back. */
void setting_format(const struct setting *setting, const struct config *config, struct buffer *text);
/* Appends a whole line of a file, or several if the setting may be repeated. */
void setting_format_line(const struct setting *setting, const struct config *config, struct buffer *text);
/* Appends a word of such a line, in quotes if it needs them. */
void config_format_word(struct slice word, struct buffer *text);
