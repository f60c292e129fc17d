#include "keyspace/slot.h"

#include "keyspace/base/macros.h"

enum {
    XMODEM_POLYNOMIAL = 0x1021
};

/* crc[n][byte] is the CRC of that byte followed by n zeros, so the bytes of a stride can be looked up at
 * once. */
void slot_map_init(struct slot_map *map) {
    memset(map, 0, sizeof *map);
    map->states[SLOT_LOCAL] = SLOT_OWNED;
    for (unsigned byte = 0; byte < 256; byte++) {
        unsigned crc = byte << 8;
        for (size_t zeros = 0; zeros < SLOT_CRC_STRIDE; zeros++) {
            for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc & 0x8000 ? XMODEM_POLYNOMIAL : 0);
            map->crc[zeros][byte] = (uint16_t)crc;
        }
    }
}

static ALWAYS_INLINE bool has_brace(const unsigned char *stride) {
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t word;
    memcpy(&word, stride, sizeof word);
    word ^= ones * '{';
    return (word - ones) & ~word & ones << 7;
}

/* With `saw_brace`, it gives up at a {. For a short key that is far cheaper than a search beforehand. */
static ALWAYS_INLINE unsigned crc16(const struct slot_map *map, struct slice text, bool *saw_brace) {
    const uint16_t(*table)[256] = map->crc;
    const unsigned char *at = (const unsigned char *)text.data, *end = at + text.length;
    unsigned crc = 0;
    for (; end - at >= SLOT_CRC_STRIDE; at += SLOT_CRC_STRIDE) {
        if (saw_brace && has_brace(at)) return *saw_brace = true;
        crc = (unsigned)table[7][at[0] ^ crc >> 8] ^ table[6][at[1] ^ (crc & 0xff)] ^ table[5][at[2]] ^
              table[4][at[3]] ^ table[3][at[4]] ^ table[2][at[5]] ^ table[1][at[6]] ^ table[0][at[7]];
    }
    for (; at < end; at++) {
        if (saw_brace && *at == '{') return *saw_brace = true;
        crc = table[0][*at ^ crc >> 8] ^ (crc & 0xff) << 8;
    }
    return crc;
}

/* If there is anything between the first { and the next }, only that counts. */
static __attribute__((noinline)) unsigned crc16_of_tag(const struct slot_map *map, struct slice name) {
    const char *open = memchr(name.data, '{', name.length);
    const char *close = memchr(open, '}', name.length - (size_t)(open - name.data));
    if (close && close > open + 1) name = (struct slice){open + 1, (size_t)(close - open - 1)};
    return crc16(map, name, NULL);
}

uint16_t slot_of_name(const struct slot_map *map, struct slice name) {
    bool saw_brace = false;
    unsigned crc = crc16(map, name, &saw_brace);
    return (uint16_t)((saw_brace ? crc16_of_tag(map, name) : crc) % SLOT_COUNT);
}

static void count_by_state(struct slot_map *map, uint16_t slot, int64_t change) {
    if (map->states[slot] != SLOT_OWNED) map->hidden_keys += (size_t)change;
    if (map->states[slot] == SLOT_FOREIGN) map->stray_keys += (size_t)change;
}

void slot_map_set_state(struct slot_map *map, uint16_t slot, enum slot_state state) {
    if (map->states[slot] == state) return;
    if (map->has_overdue && map->states[slot] == SLOT_IN_TRANSIT) {
        map->has_overdue = false;
        map->needs_review = true;
        map->review_cursor = 0;
    }
    count_by_state(map, slot, -(int64_t)map->counts[slot]);
    map->owned_slots -= map->states[slot] == SLOT_OWNED;
    map->owned_slots += state == SLOT_OWNED;
    map->states[slot] = (uint8_t)state;
    count_by_state(map, slot, map->counts[slot]);
}

void slot_map_count(struct slot_map *map, uint16_t slot, int change) {
    map->counts[slot] += (uint32_t)change;
    count_by_state(map, slot, change);
}

void slot_map_empty(struct slot_map *map) {
    memset(map->counts, 0, sizeof map->counts);
    map->hidden_keys = map->stray_keys = 0;
}
