/* SCAFFOLD */
#include "node/commands/families.h"

const struct command acl_commands[] = {{0}};
