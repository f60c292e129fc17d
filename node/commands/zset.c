/* SCAFFOLD */
#include "node/commands/families.h"

const struct command zset_commands[] = {{0}};
