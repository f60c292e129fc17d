/* node/config/load.h: reads settings from a file's text and from flags, as redis-server takes them.
 * Each call that fails appends a message for the operator to `problem`. */
#pragma once

#include "node/config/settings.h"

/* `origin` names the text in messages, which also give the line. */
MUST_USE bool config_load_text(struct config *config, struct slice text, const char *origin,
                               struct buffer *problem);

/* `--name value ...` or `--name=value` */
MUST_USE bool config_load_flags(struct config *config, size_t count, char *const *flags,
                                struct buffer *problem);

/* Fills in the defaults that depend on other settings, and refuses combinations that are unsafe or cannot
 * work. It may be called again, to check a change. */
MUST_USE bool config_finish(struct config *config, struct buffer *problem);

/* Where others reach a node that uses `join`. Port 0 if the settings do not say. */
struct address config_own_address(const struct config *config);

/* Appends the shard's settings, as text that config_load_shard reads. That changes no other setting. */
void config_format_shard(const struct config *config, struct buffer *text);
MUST_USE bool config_load_shard(struct config *config, struct slice text, struct buffer *problem);

/* Appends the list of settings for --help. */
void config_format_help(struct buffer *text);
