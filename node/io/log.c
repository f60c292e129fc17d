#include "node/io/log.h"

#include "node/io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum {
    QUEUE_BYTES = 64 * 1024
};

static struct queue {
    size_t length, dropped;
    bool stopping;
    char bytes[QUEUE_BYTES];
} queue;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t writer;
static struct path logfile;
static _Atomic enum loglevel least_level;

/* Each time, so that the file may be rotated. If that fails, the last one that opened stays in use. */
static bool open_logfile(void) {
    if (!logfile.text[0]) return true;
    int descriptor = open(logfile.text, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
    if (descriptor < 0) return false;
    dup2(descriptor, STDOUT_FILENO);
    close(descriptor);
    return true;
}

bool log_configure(const struct config *config, struct buffer *problem) {
    log_set_level((enum loglevel)config->loglevel);
    if (config->logfile[0]) logfile = config_path(config, config->logfile);
    if (open_logfile()) return true;
    buffer_printf(problem, "cannot write the logfile %s: %s", logfile.text, uv_strerror(-errno));
    return false;
}

void log_set_level(enum loglevel level) {
    atomic_store_explicit(&least_level, level, memory_order_relaxed);
}

static void *write_queue(void *unused) {
    struct queue taken;
    do {
        pthread_mutex_lock(&lock);
        while (queue.length == 0 && !queue.stopping) pthread_cond_wait(&changed, &lock);
        taken = queue;
        queue.length = queue.dropped = 0;
        pthread_mutex_unlock(&lock);
        open_logfile();
        system_write_all(STDOUT_FILENO, (struct slice){taken.bytes, taken.length});
        if (taken.dropped > 0) {
            char line[80];
            snprintf(line, sizeof line, "%zu lines were dropped, since the log was not read", taken.dropped);
            log_write(LOG_WARNING, line);
        }
    } while (!taken.stopping);
    return unused;
}

void log_start(void) {
    system_require(-pthread_create(&writer, NULL, write_queue, NULL), "starting the log's thread");
}

void log_write(enum log_level level, const char *line) {
    if (least_level > (level == LOG_WARNING ? LOGLEVEL_WARNING : LOGLEVEL_NOTICE)) return;
    int64_t now = system_microseconds(CLOCK_REALTIME);
    char date[32];
    strftime(date, sizeof date, "%FT%T", gmtime_r(&(time_t){now / SECOND}, &(struct tm){0}));

    pthread_mutex_lock(&lock);
    size_t room = sizeof queue.bytes - queue.length;
    size_t length = (size_t)snprintf(queue.bytes + queue.length, room, "%s.%03dZ %s %s\n", date,
                                     (int)(now % SECOND / MILLISECOND),
                                     level == LOG_WARNING ? "warning" : "notice ", line);
    if (length < room) {
        queue.length += length;
    } else {
        queue.dropped++;
    }
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

void log_stop(void) {
    pthread_mutex_lock(&lock);
    queue.stopping = true;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    int64_t deadline = system_microseconds(CLOCK_REALTIME) + SECOND;
    pthread_timedjoin_np(writer, NULL, &(struct timespec){deadline / SECOND, deadline % SECOND * 1000});
}
