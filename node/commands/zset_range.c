/* SCAFFOLD */
#include "node/commands/families.h"

const struct command zset_range_commands[] = {{0}};
