/* SCAFFOLD */
#include "node/commands/families.h"

const struct command zset_algebra_commands[] = {{0}};
