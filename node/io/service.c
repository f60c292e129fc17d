#include "node/io/service.h"

#include "node/config/finish.h"
#include "node/io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

/* NULL unless systemd is watching, and the settings say to heed it. */
static const char *supervisor_socket(const struct config *config) {
    bool heeds = config->supervised == SUPERVISED_SYSTEMD || config->supervised == SUPERVISED_AUTO;
    return heeds ? getenv("NOTIFY_SOCKET") : NULL;
}

static void tell_supervisor(const struct config *config, struct slice news) {
    const char *path = supervisor_socket(config);
    struct sockaddr_un address = {AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path) return;
    slice_copy(address.sun_path, slice_of(path));
    if (path[0] == '@') address.sun_path[0] = '\0'; /* An abstract name. */
    int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return;
    sendto(descriptor, news.data, news.length, MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(descriptor);
}

void service_begin(struct service_process *process, const struct config *config) {
    *process = (struct service_process){.parent = -1};
    if (!config->daemonize || supervisor_socket(config)) return;
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        perror("mayfly-server: cannot daemonize");
        _exit(EXIT_FAILURE);
    }
    close(ends[child == 0 ? 0 : 1]);
    if (child > 0) _exit(read(ends[0], &(char){0}, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    setsid();
    process->parent = ends[1];
}

static void write_pidfile(struct service_process *process, const struct config *config, struct host *host) {
    struct path path = config_path(config, config->pidfile);
    int descriptor = open(path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
    process->wrote_pidfile = descriptor >= 0 && dprintf(descriptor, "%d\n", getpid()) > 0;
    if (!process->wrote_pidfile)
        host_log(host, LOG_WARNING, "Cannot write the pidfile %s: %s", path.text, uv_strerror(-errno));
    if (descriptor >= 0) close(descriptor);
}

void service_ready(struct service_process *process, const struct config *config, struct host *host) {
    if (config->pidfile[0]) write_pidfile(process, config, host);
    tell_supervisor(config, SLICE("READY=1\n"));
    if (process->parent < 0) return;
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nowhere >= 0) {
        dup2(nowhere, STDIN_FILENO);
        if (!config->logfile[0]) dup2(nowhere, STDOUT_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
        close(nowhere);
    }
    system_write_all(process->parent, SLICE("!"));
    close(process->parent);
}

void service_end(const struct service_process *process, const struct config *config) {
    if (process->wrote_pidfile) unlink(config_path(config, config->pidfile).text);
}
