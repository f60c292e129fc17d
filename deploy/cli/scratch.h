/* deploy/cli/scratch.h: a temporary directory, and child processes, none of which outlives the tool,
 * even if it is killed.
 *
 * The kernel kills the children. A janitor process removes the directory, once the tool and every child have
 * let go of a pipe. */
#pragma once

#include <limits.h>
#include <sys/types.h>

struct scratch {
    char path[PATH_MAX];
    int leash;
    pid_t janitor;
};

/* Call it before any thread starts. A failure ends the program. */
void scratch_create(struct scratch *scratch);
/* Every child must have ended. */
void scratch_destroy(struct scratch *scratch);

/* Runs `command` in the directory, writing to `output`. Only from the main
 * thread, since the child dies with the thread that started it. */
pid_t scratch_spawn(const struct scratch *scratch, char *const *command, int output);
