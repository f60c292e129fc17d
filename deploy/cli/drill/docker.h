/* deploy/cli/drill/docker.h: runs Docker's own command-line tools. No shell sees their arguments. */
#pragma once

#include "deploy/cli/text.h"

/* A command, from its program and arguments. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Waits for it, and returns its standard output, without the last line end, for the caller to free. On NULL,
 * `problem` says why. */
char *docker_ask(const char *const *command, struct line *problem);
MUST_USE bool docker_do(const char *const *command, struct line *problem);
