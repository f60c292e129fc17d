/* SCAFFOLD */
#include "node/commands/families.h"

const struct command stream_commands[] = {{0}};
