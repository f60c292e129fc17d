/* node/http/request.h: the parts of an HTTP request that the answer depends on, and that answer. */
#pragma once

#include "keyspace/base/slice.h"

enum http_status {
    HTTP_UNANSWERED = 0,
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_UNAVAILABLE = 503,
};

/* Each is NULL if the request lacks it. */
struct http_request {
    const char *method, *path; /* Always there. */
    const char *host, *origin;
    const char *user, *password; /* Both or neither. */
};

struct http_header {
    const char *name, *value;
};

struct http_answer {
    enum http_status status;
    struct slice body;
    const char *type; /* NULL: plain text. */
};
