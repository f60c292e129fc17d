/* node/resp/shortest.h: the few decimal digits that tell a double from its neighbours.
 *
 * This is Grisu2, from Loitsch's "Printing Floating-Point Numbers Quickly and Accurately with Integers"
 * (2010). Now and then it gives a digit more than needed, as Redis does, so the two agree byte for byte. */
#pragma once

#include <stdint.h>

/* digits * 10^exponent */
struct shortest {
    uint64_t digits; /* At most 17 of them. */
    int exponent;
};

struct shortest shortest_of(double value); /* It must be finite, and above 0. */
