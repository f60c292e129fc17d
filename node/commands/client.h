/* node/commands/client.h: the parts of CLIENT that other files hold or share. */
#pragma once

#include "node/commands/call.h"

/* If it will not do as a connection's name, writes the error. */
MUST_USE enum status client_check_name(struct call *call, struct slice name);
void client_set_name(struct client *client, struct slice name);

/* Appends the connection's line of CLIENT LIST, without its line break. */
void client_describe(const struct client *client, struct buffer *text);

/* The handlers of client_list.c. */
enum status client_info(struct call *call);
enum status client_list(struct call *call);
enum status client_kill(struct call *call);

/* Those of client_tracking.c. */
enum status client_caching(struct call *call);
enum status client_getredir(struct call *call);
enum status client_tracking(struct call *call);
enum status client_trackinginfo(struct call *call);

struct clients;
struct client *client_with_id(const struct clients *pool, int64_t id); /* An open connection, or NULL. */
