/* SCAFFOLD */
#include "node/commands/families.h"

const struct command object_commands[] = {{0}};
