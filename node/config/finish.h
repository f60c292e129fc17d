/* node/config/finish.h: what follows from the settings taken together.
 * Each call that fails appends a message for the operator to `problem`. */
#pragma once

#include "keyspace/base/buffer.h"
#include "node/config/config.h"

void config_derive(struct config *config); /* Fills in the defaults that depend on other settings. */
/* The same, and refuses combinations that cannot work. It may be called again, to check a change. */
MUST_USE bool config_finish(struct config *config, struct buffer *problem);

/* protected-mode. `lacks_password`: the default user lets anyone in. */
MUST_USE bool config_check_exposure(const struct config *config, bool lacks_password, struct buffer *problem);

/* Where others reach a node that uses `join`. Port 0 if the settings do not say. */
struct address config_own_address(const struct config *config);

struct path {
    char text[2 * (CONFIG_PATH_MAX + 1)];
};

struct path config_path(const struct config *config, const char *name); /* A relative name starts at `dir`. */
