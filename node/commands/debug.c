/* DEBUG, of which only the digests are offered: they show whether two nodes hold the same data. */
#include "keyspace/digest.h"
#include "node/commands/families.h"
#include "node/commands/help.h"

#include <inttypes.h>
#include <stdio.h>

/* As wide as Redis's. */
static void reply_digest(struct reply *reply, uint64_t digest) {
    char text[41];
    reply_status(reply, (struct slice){text, (size_t)snprintf(text, sizeof text, "%040" PRIx64, digest)});
}

static enum status digest(struct call *call) {
    reply_digest(call->reply, digest_of_keyspace(call->keyspace));
    return STATUS_OK;
}

static enum status digest_value(struct call *call) {
    reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count; i++) {
        const struct entry *entry = call_find(call, i, ACCESS_PEEK, &(struct item){0});
        reply_digest(call->reply, entry ? digest_of_value(entry) : 0);
    }
    return STATUS_OK;
}

static const struct command subcommands[] = {
    {"debug|digest", digest, 2, READS | ALL_KEYS | ADMIN | NOT_IN_SCRIPT,
     HELP("", "A fingerprint of all the stored data. It reads every key, and other clients wait.")},
    {"debug|digest-value", digest_value, -3, READS | ADMIN | NOT_IN_SCRIPT, .keys = {2, -1, 1},
     HELP("<key> [<key> ...]", "A fingerprint of each key's value.")},
    {"debug|help", help_reply, 2, ADMIN},
    {0},
};

const struct command debug_commands[] = {
    {"debug", NULL, -2, ADMIN, .subcommands = subcommands},
    {0},
};
