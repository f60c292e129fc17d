/* SCAFFOLD */
#include "node/commands/families.h"

const struct command bitfield_commands[] = {{0}};
