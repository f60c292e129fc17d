/* SCAFFOLD */
#include "node/commands/families.h"

const struct command hash_ttl_commands[] = {{0}};
