/* deploy/cli/password.h: where the tool gets a password. Each result lasts until the next call.
 * A password that cannot be had ends the program. */
#pragma once

const char *password_from_argument(char *argument); /* Overwrites it, since others can list our arguments. */
const char *password_from_file(const char *path);
