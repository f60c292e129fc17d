/* SCAFFOLD */
#include "node/commands/families.h"

const struct command memory_commands[] = {{0}};
