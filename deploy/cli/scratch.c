#include "deploy/cli/scratch.h"

#include "deploy/cli/options.h"

#include <err.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILD_LEASH = STDERR_FILENO + 1
};

static pid_t fork_or_exit(void) {
    pid_t pid = fork();
    if (pid < 0) err(EXIT_NO_CLUSTER, "cannot start a process");
    return pid;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

static _Noreturn void be_janitor(const char *path, int leash) {
    setsid(); /* Out of reach of Ctrl-C, and of a signal to the tool's whole group. */
    signal(SIGTERM, SIG_IGN);
    char byte;
    while (read(leash, &byte, 1) != 0) continue;
    _exit(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

void scratch_create(struct scratch *scratch) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = P_tmpdir;
    snprintf(scratch->path, sizeof scratch->path, "%s/mayfly.XXXXXX", parent);
    int ends[2];
    if (pipe(ends) != 0 || !mkdtemp(scratch->path))
        err(EXIT_NO_CLUSTER, "cannot make a directory in %s", parent);
    scratch->leash = ends[1];
    scratch->janitor = fork_or_exit();
    close(ends[scratch->janitor == 0]);
    if (scratch->janitor == 0) be_janitor(scratch->path, ends[0]);
}

void scratch_destroy(struct scratch *scratch) {
    close(scratch->leash);
    waitpid(scratch->janitor, NULL, 0);
}

/* The parent has threads, so the child keeps to calls that take no lock. */
static void become(const struct scratch *scratch, char *const *command, int output, pid_t parent) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || chdir(scratch->path) != 0) return;
    setpgid(0, 0); /* Ctrl-C is for the tool. */
    if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
        dup2(scratch->leash, CHILD_LEASH) < 0)
        return;
    closefrom(CHILD_LEASH + 1);
    execv(command[0], command);
}

pid_t scratch_spawn(const struct scratch *scratch, char *const *command, int output) {
    pid_t parent = getpid(), child = fork_or_exit();
    if (child > 0) return child;
    become(scratch, command, output, parent);
    _exit(127);
}
