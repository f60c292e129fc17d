#include "node/resp/shortest.h"

#include <string.h>

enum {
    FRACTION_BITS = 52,
    LEAST_EXPONENT = -1074,
    FIRST_POWER = -308,
    POWER_STEP = 8,
    POINT_MAX = 60, /* Bits after the point, once scaled. This leaves room to multiply a fraction by ten. */
};

/* The top 64 bits, rounded, of 10^-308, 10^-300 and so on. */
static const uint64_t powers[] = {
    0xe61acf033d1a45df, 0xab70fe17c79ac6ca, 0xff77b1fcbebcdc4f, 0xbe5691ef416bd60c, 0x8dd01fad907ffc3c,
    0xd3515c2831559a83, 0x9d71ac8fada6c9b5, 0xea9c227723ee8bcb, 0xaecc49914078536d, 0x823c12795db6ce57,
    0xc21094364dfb5637, 0x9096ea6f3848984f, 0xd77485cb25823ac7, 0xa086cfcd97bf97f4, 0xef340a98172aace5,
    0xb23867fb2a35b28e, 0x84c8d4dfd2c63f3b, 0xc5dd44271ad3cdba, 0x936b9fcebb25c996, 0xdbac6c247d62a584,
    0xa3ab66580d5fdaf6, 0xf3e2f893dec3f126, 0xb5b5ada8aaff80b8, 0x87625f056c7c4a8b, 0xc9bcff6034c13053,
    0x964e858c91ba2655, 0xdff9772470297ebd, 0xa6dfbd9fb8e5b88f, 0xf8a95fcf88747d94, 0xb94470938fa89bcf,
    0x8a08f0f8bf0f156b, 0xcdb02555653131b6, 0x993fe2c6d07b7fac, 0xe45c10c42a2b3b06, 0xaa242499697392d3,
    0xfd87b5f28300ca0e, 0xbce5086492111aeb, 0x8cbccc096f5088cc, 0xd1b71758e219652c, 0x9c40000000000000,
    0xe8d4a51000000000, 0xad78ebc5ac620000, 0x813f3978f8940984, 0xc097ce7bc90715b3, 0x8f7e32ce7bea5c70,
    0xd5d238a4abe98068, 0x9f4f2726179a2245, 0xed63a231d4c4fb27, 0xb0de65388cc8ada8, 0x83c7088e1aab65db,
    0xc45d1df942711d9a, 0x924d692ca61be758, 0xda01ee641a708dea, 0xa26da3999aef774a, 0xf209787bb47d6b85,
    0xb454e4a179dd1877, 0x865b86925b9bc5c2, 0xc83553c5c8965d3d, 0x952ab45cfa97a0b3, 0xde469fbd99a05fe3,
    0xa59bc234db398c25, 0xf6c69a72a3989f5c, 0xb7dcbf5354e9bece, 0x88fcf317f22241e2, 0xcc20ce9bd35c78a5,
    0x98165af37b2153df, 0xe2a0b5dc971f303a, 0xa8d9d1535ce3b396, 0xfb9b7cd9a4a7443c, 0xbb764c4ca7a44410,
    0x8bab8eefb6409c1a, 0xd01fef10a657842c, 0x9b10a4e5e9913129, 0xe7109bfba19c0c9d, 0xac2820d9623bf429,
    0x80444b5e7aa7cf85, 0xbf21e44003acdd2d, 0x8e679c2f5e44ff8f, 0xd433179d9c8cb841, 0x9e19db92b4e31ba9,
};

/* The exponent of the highest power of two in 10^power. The ratio is log2(10). */
static int binary_exponent(int power) {
    return power * 1741647 >> 19;
}

static uint64_t multiply(uint64_t a, uint64_t b) {
    return (uint64_t)(((unsigned __int128)a * b + ((uint64_t)1 << 63)) >> 64);
}

/* Numbers with `point` bits after the point. Any from `top - width` to `top` reads back as the value. */
struct interval {
    uint64_t top, width;
    uint64_t value_depth; /* How far below the top the value itself lies. */
    int point;
};

/* Cuts `top` off at the first digit that leaves it in the interval, and then steps down toward the value. */
static struct shortest cut(struct interval interval, int exponent) {
    uint64_t unit = (uint64_t)1 << interval.point; /* What the last digit is worth. */
    uint64_t digits = interval.top >> interval.point, depth = interval.top & (unit - 1);
    while (depth + digits % 10 * unit <= interval.width) {
        depth += digits % 10 * unit;
        digits /= 10;
        unit *= 10;
        exponent++;
    }
    while (depth > interval.width) {
        depth *= 10;
        interval.width *= 10;
        interval.value_depth *= 10;
        digits = digits * 10 + (depth >> interval.point);
        depth &= unit - 1;
        exponent--;
    }
    for (; depth < interval.value_depth && interval.width - depth >= unit; depth += unit, digits--)
        if (interval.value_depth - depth <= unit / 2) break;
    return (struct shortest){digits, exponent};
}

struct shortest shortest_of(double value) {
    uint64_t bits, hidden_bit = (uint64_t)1 << FRACTION_BITS;
    memcpy(&bits, &value, sizeof bits);
    int biased = (int)(bits >> FRACTION_BITS);
    uint64_t significand = bits % hidden_bit + (biased ? hidden_bit : 0);

    /* The interval reaches halfway to each neighbour. Below a power of two, the neighbour is nearer. */
    int shift = __builtin_clzll(significand);
    int exponent = LEAST_EXPONENT + (biased ? biased - 1 : 0) - shift;
    uint64_t middle = significand << shift, half_gap = (uint64_t)1 << (shift - 1);
    uint64_t high = middle + half_gap, low = middle - (significand == hidden_bit ? half_gap / 2 : half_gap);

    /* Scales by the first power that leaves few enough bits after the point. The ratio is log10(2). */
    int least_power = -((exponent + 1 + POINT_MAX) * 315653 >> 20);
    int index = (least_power - FIRST_POWER + POWER_STEP - 1) / POWER_STEP;
    int power = FIRST_POWER + index * POWER_STEP;
    /* Each end gives up a bit, for what the rounding may have added. */
    uint64_t top = multiply(high, powers[index]) - 1, bottom = multiply(low, powers[index]) + 1;
    return cut((struct interval){top, top - bottom, top - multiply(middle, powers[index]),
                                 -(exponent + 1 + binary_exponent(power))},
               -power);
}
