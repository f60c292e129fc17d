/* SCAFFOLD */
#include "node/commands/families.h"

const struct command hyperloglog_commands[] = {{0}};
