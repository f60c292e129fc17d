/* node/scripting/cache.h: compiled scripts, by name. Those from SCRIPT LOAD are kept; of those that EVAL
 * brought, only the most recently used are. */
#pragma once

#include "keyspace/base/list.h"
#include "keyspace/base/ordered.h"
#include "node/scripting/scripting.h"

#include <lua.h>
#include <openssl/types.h>

struct script {
    char name[SCRIPT_NAME_LENGTH + 1];
    unsigned flags;   /* See shebang.h. */
    int function;     /* In Lua's registry. */
    size_t bytes;     /* Roughly. */
    struct list link; /* In `passing`, unless it is kept. */
};

struct cache {
    struct ordered scripts;
    size_t count;
    struct list passing; /* Least recently used first. */
    size_t passing_count, passing_bytes;
    EVP_MD *sha1;
    lua_State *lua;
    struct memory *memory;
};

void cache_init(struct cache *cache, lua_State *lua, struct memory *memory);
void cache_destroy(struct cache *cache);

void cache_name_for(const struct cache *cache, struct slice text, char name[SCRIPT_NAME_LENGTH + 1]);

/* Counts as a use. Returns NULL if there is none. */
struct script *cache_find(struct cache *cache, struct slice name);

/* Drops passing scripts, so that one more may come and they leave most of `memory_limit` free. */
void cache_make_room(struct cache *cache, size_t memory_limit);
/* Copies it in, as a passing script, and takes over its function. */
struct script *cache_add(struct cache *cache, const struct script *script);
void cache_keep(struct cache *cache, struct script *script);
