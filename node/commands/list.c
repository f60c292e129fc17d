/* SCAFFOLD */
#include "node/commands/families.h"

const struct command list_commands[] = {{0}};
