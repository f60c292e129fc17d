/* SCAFFOLD */
#include "node/commands/families.h"

const struct command bitmap_commands[] = {{0}};
