/* SCAFFOLD */
#include "node/commands/families.h"

const struct command set_commands[] = {{0}};
