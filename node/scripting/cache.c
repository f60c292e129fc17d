#include "node/scripting/cache.h"

#include <lauxlib.h>
#include <openssl/evp.h>

enum {
    PASSING_MAX = 500, /* As in Redis. */
    PASSING_SHARE = 8, /* One part in this many of the interpreter's memory. */
};

static int compare_names(const void *left, const void *right) {
    const struct script *a = left, *b = right;
    return memcmp(a->name, b->name, SCRIPT_NAME_LENGTH);
}

void cache_init(struct cache *cache, lua_State *lua, struct memory *memory) {
    *cache = (struct cache){.scripts = {compare_names},
                            .sha1 = memory_or_abort(EVP_MD_fetch(NULL, "SHA1", NULL)),
                            .lua = lua,
                            .memory = memory};
    list_init(&cache->passing);
}

void cache_keep(struct cache *cache, struct script *script) {
    if (list_is_empty(&script->link)) return;
    list_remove(&script->link);
    cache->passing_count--;
    cache->passing_bytes -= script->bytes;
}

static void drop(struct cache *cache, struct script *script) {
    cache_keep(cache, script);
    ordered_remove(&cache->scripts, script);
    cache->count--;
    luaL_unref(cache->lua, LUA_REGISTRYINDEX, script->function);
    memory_free(cache->memory, script, sizeof *script);
}

void cache_destroy(struct cache *cache) {
    while (cache->count > 0) drop(cache, ordered_first(&cache->scripts));
    EVP_MD_free(cache->sha1);
}

void cache_name_for(const struct cache *cache, struct slice text, char name[SCRIPT_NAME_LENGTH + 1]) {
    unsigned char digest[SCRIPT_NAME_LENGTH / 2];
    int succeeded = EVP_Digest(text.data, text.length, digest, NULL, cache->sha1, NULL);
    assert(succeeded);
    for (size_t i = 0; i < SCRIPT_NAME_LENGTH; i++)
        name[i] = "0123456789abcdef"[i % 2 ? digest[i / 2] & 0xf : digest[i / 2] >> 4];
    name[SCRIPT_NAME_LENGTH] = '\0';
}

struct script *cache_find(struct cache *cache, struct slice name) {
    if (name.length != SCRIPT_NAME_LENGTH) return NULL;
    struct script like;
    for (size_t i = 0; i < SCRIPT_NAME_LENGTH; i++)
        like.name[i] = (char)(name.data[i] >= 'A' && name.data[i] <= 'F' ? name.data[i] | ' ' : name.data[i]);
    struct script *script = ordered_find(&cache->scripts, &like);
    if (script && !list_is_empty(&script->link)) {
        list_remove(&script->link);
        list_append(&cache->passing, &script->link);
    }
    return script;
}

void cache_make_room(struct cache *cache, size_t memory_limit) {
    LIST_EACH(link, &cache->passing) {
        if (cache->passing_count < PASSING_MAX && cache->passing_bytes <= memory_limit / PASSING_SHARE)
            return;
        drop(cache, CONTAINER_OF(link, struct script, link));
    }
}

struct script *cache_add(struct cache *cache, const struct script *script) {
    struct script *copy = memory_allocate(cache->memory, sizeof *copy);
    *copy = *script;
    ordered_add(&cache->scripts, copy);
    cache->count++;
    list_append(&cache->passing, &copy->link);
    cache->passing_count++;
    cache->passing_bytes += copy->bytes;
    return copy;
}
