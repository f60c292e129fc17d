/* SCAFFOLD */
#include "node/commands/families.h"

const struct command stream_group_commands[] = {{0}};
