#include "deploy/cli/drill/docker.h"

#include "keyspace/base/memory.h"

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int make_sink(void) {
    int sink = memfd_create("docker", MFD_CLOEXEC);
    if (sink < 0) err(EXIT_FAILURE, "cannot make a file in memory");
    return sink;
}

static char *drain(int sink) {
    size_t size = (size_t)MAX(lseek(sink, 0, SEEK_END), 0);
    char *text = memory_or_abort(calloc(1, size + 1));
    ssize_t length = pread(sink, text, size, 0);
    if (length > 0 && text[length - 1] == '\n') text[length - 1] = '\0';
    close(sink);
    return text;
}

/* It gets a process group of its own, so that Ctrl-C does not leave a container half dealt with. */
static int spawn(pid_t *pid, const char *const *command, int output, int errors) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int error = posix_spawnp(pid, command[0], &actions, &attributes, (char *const *)command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

char *docker_ask(const char *const *command, struct line *problem) {
    pid_t pid;
    int output = make_sink(), errors = make_sink(), status = -1, error = spawn(&pid, command, output, errors);
    if (!error) waitpid(pid, &status, 0);
    char *answer = drain(output), *complaint = drain(errors);
    if (status != 0) {
        const char *line_end = strrchr(complaint, '\n'), *last_line = line_end ? line_end + 1 : complaint;
        fail_with(problem, "%s %s failed: %s", command[0], command[1], error ? strerror(error) : last_line);
        free(answer);
    }
    free(complaint);
    return status == 0 ? answer : NULL;
}

bool docker_do(const char *const *command, struct line *problem) {
    char *answer = docker_ask(command, problem);
    bool is_done = answer;
    free(answer);
    return is_done;
}
