/* SCAFFOLD */
#include "node/commands/families.h"

const struct command script_commands[] = {{0}};
