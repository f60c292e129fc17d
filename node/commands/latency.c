/* SCAFFOLD */
#include "node/commands/families.h"

const struct command latency_commands[] = {{0}};
