/* node/config/types.h: the kinds of value that a setting can have, and how each is read and shown. */
#pragma once

#include "node/config/settings.h"

/* `field` points at the setting's place in a config. Otherwise as setting_parse and setting_format. */
struct setting_type {
    bool (*parse)(const struct setting *setting, void *field, struct slice text, struct buffer *problem);
    void (*format)(const struct setting *setting, const void *field, struct buffer *text);
    bool is_list; /* A file or a flag may give several words, which reach `parse` joined by spaces. */
    /* For a setting that may be repeated. `values` is a pack of one line's words. */
    bool (*parse_line)(void *field, struct slice values, struct buffer *problem);
    void (*format_lines)(const struct setting *setting, const void *field, struct buffer *text);
};

extern const struct setting_type setting_switch;  /* bool: yes or no. */
extern const struct setting_type setting_integer; /* int64_t */
extern const struct setting_type setting_bytes;   /* int64_t, with a unit such as mb. */
extern const struct setting_type setting_choice;  /* int64_t: an index into the choices. */
extern const struct setting_type setting_text;    /* char[maximum + 1] */
extern const struct setting_type setting_name;    /* The same, but one plain word. */
extern const struct setting_type setting_port;    /* int64_t: 0 for off, or if in range CONFIG_PORT_AUTO. */
extern const struct setting_type setting_events;  /* int64_t: enum notify_flags. */
extern const struct setting_type setting_binds;   /* struct bind_list */
extern const struct setting_type setting_peers;   /* struct peer_list */
extern const struct setting_type setting_member;  /* struct address */
extern const struct setting_type setting_stream;  /* struct expiry_stream_setting */
extern const struct setting_type setting_output_limits; /* struct output_limit[OUTPUT_CLASSES] */
extern const struct setting_type setting_inert;         /* struct inert_values */
extern const struct setting_type setting_constant;      /* The same, but only the default is accepted. */

const char *config_inert_value(const struct inert_values *values, const char *name); /* NULL if not given. */

/* Appends the reason to `problem`, and returns false. */
PRINTF_LIKE(2) bool config_refuse(struct buffer *problem, const char *format, ...);
