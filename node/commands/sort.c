/* SCAFFOLD */
#include "node/commands/families.h"

const struct command sort_commands[] = {{0}};
