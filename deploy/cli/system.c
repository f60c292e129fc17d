#include "deploy/cli/system.h"

#include "keyspace/base/macros.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

static volatile sig_atomic_t deferred_signal;

/* The clock that the nodes judge deadlines by: it counts through a suspend. */
struct mono_time now(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (struct mono_time){time.tv_sec * SECOND + time.tv_nsec / 1000};
}

void pause_for(int64_t duration) {
    nanosleep(&(struct timespec){duration / SECOND, duration % SECOND * 1000}, NULL);
}

uint64_t random_seed(void) {
    uint64_t seed;
    if (getentropy(&seed, sizeof seed) != 0) err(EXIT_FAILURE, "cannot get random bytes");
    return seed;
}

pthread_t thread_start(void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    if (error) errx(EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

static void on_signal(int number) {
    deferred_signal = number;
}

void defer_interruptions(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND | SA_RESTART}, before;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sigaction(numbers[i], NULL, &before);
        if (before.sa_handler != SIG_IGN) sigaction(numbers[i], &action, NULL); /* As under nohup. */
    }
}

int interruption(void) {
    return deferred_signal;
}
