/* deploy/cli/drill/course.h: takes a cluster through the faults in turn, under traffic. */
#pragma once

#include "deploy/cli/drill/result.h"

/* Waits until every member answers us and serves, and makes the scene's traffic, which the caller destroys.
 * On failure, the scene's `problem` says why. */
MUST_USE bool course_prepare(struct scene *scene);

/* It stops at the first fault that the cluster does not recover from, and shows
 * its progress on standard error. The caller destroys the result's chart. */
void course_run(struct scene *scene, struct result *result);
