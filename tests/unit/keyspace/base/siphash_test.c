#include "keyspace/base/siphash.h"

#include "tests/unit/support.h"

/* Made by OpenSSL 3 from the bytes ff fe fd ..., and read as little-endian:
 *   openssl mac -macopt hexkey:f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff -macopt size:8 \
 *               -macopt c-rounds:1 -macopt d-rounds:3 SIPHASH */
static const struct {
    size_t length;
    uint64_t hash;
} vectors[] = {{0, 0x7d6aa1111f269f83},   {1, 0x33adc0d4e83f7d3d},   {2, 0x20a484944b946f54},
               {3, 0xed6bbac06bc17039},   {4, 0x01b808b7c7952058},   {5, 0x823e7338edbdab5b},
               {6, 0x0567ed5cdee79cc7},   {7, 0x716e020b41b2e22b},   {8, 0xec864924191f7f00},
               {9, 0x27e0bafeb58e8bae},   {10, 0x03f25aa122747033},  {11, 0x8dd889e6e1c650aa},
               {12, 0x0cdb768a9daca19f},  {13, 0xcb919ade2afe4a7c},  {14, 0x302b637475101c0d},
               {15, 0xe6b7928d2460ce1e},  {16, 0xd6bdffb879518c4e},  {17, 0x0272d8661ed1459a},
               {31, 0xf186eb7f52d1be5c},  {32, 0x67b363e6930623b3},  {63, 0xc06ea67f4134a2b2},
               {255, 0x99467ea14ca4a877}, {256, 0xeeb405e769f16de6}, {300, 0x8107f641ab75555f}};

TEST(hashes_agree_with_openssl_at_every_alignment) {
    const struct siphash_key key = {0xf7f6f5f4f3f2f1f0, 0xfffefdfcfbfaf9f8};
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        for (size_t offset = 1; offset <= 8; offset++) {
            size_t length = vectors[i].length;
            char *block =
                memory_or_abort(malloc(offset + length)); /* Exact, so that ASan sees an overread. */
            for (size_t at = 0; at < length; at++) block[offset + at] = (char)(255 - at);
            assert_int_equal(siphash(key, (struct slice){block + offset, length}), vectors[i].hash);
            free(block);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_agree_with_openssl_at_every_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
