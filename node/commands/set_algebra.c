/* SCAFFOLD */
#include "node/commands/families.h"

const struct command set_algebra_commands[] = {{0}};
