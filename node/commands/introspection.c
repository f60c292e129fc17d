/* SCAFFOLD */
#include "node/commands/families.h"

const struct command introspection_commands[] = {{0}};
