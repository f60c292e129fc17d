#include "node/io/log.h"

#include "node/io/system.h"

#include <pthread.h>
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

static void *write_queue(void *unused) {
    struct queue taken;
    do {
        pthread_mutex_lock(&lock);
        while (queue.length == 0 && !queue.stopping) pthread_cond_wait(&changed, &lock);
        taken = queue;
        queue.length = queue.dropped = 0;
        pthread_mutex_unlock(&lock);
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
