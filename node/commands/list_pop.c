/* SCAFFOLD */
#include "node/commands/families.h"

const struct command list_pop_commands[] = {{0}};
