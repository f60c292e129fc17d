/* node/config/secrets.h: keeps secrets out of config files and the list of processes.
 * A secret setting NAME may have a row NAME-file, which names the file that holds its value.
 * Each call that fails appends a message for the operator to `problem`. */
#pragma once

#include "node/config/disk.h"
#include "node/config/settings.h"

bool secret_is_from_file(const struct setting *setting, const struct config *config);

MUST_USE bool secrets_load(struct config *config, const struct disk *disk, struct buffer *problem);
/* Fails if a restart would read another secret than the one that is in use. */
MUST_USE bool secrets_match_files(const struct config *config, const struct disk *disk,
                                  struct buffer *problem);

/* Overwrites the secrets among a command line that has been loaded. */
void secrets_blank_flags(size_t count, char *const *arguments);
