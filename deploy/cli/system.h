/* deploy/cli/system.h: the clock, threads and signals. What the system refuses here ends the program. */
#pragma once

#include "keyspace/base/time.h"

#include <pthread.h>

struct mono_time now(void);
void pause_for(int64_t duration);
uint64_t random_seed(void);

/* The thread takes no signals, so none of its calls is interrupted. */
pthread_t thread_start(void *(*run)(void *), void *argument);

/* From here on, a first SIGINT, SIGTERM or SIGHUP only makes `interruption` return its number. */
void defer_interruptions(void);
int interruption(void);
