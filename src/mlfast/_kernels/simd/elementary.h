/* A logarithm and a sigmoid without branches or tables. Unlike the C library's they vectorise, and
 * give the same bits everywhere. Both are within a few units in the last place. */

#define LN2_HIGH 0x1.62e42fefp-1 /* short enough that its product with an exponent is exact */
#define LN2_LOW 0x1.473de6af278edp-34

INLINE uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE double double_of_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* -log(q) for a normal q of at most 1. `rest` is 1 - q, and has the digits that q lacks near 1. */
INLINE double minus_log(double q, double rest)
{
    /* q = m * 2**-halvings, with m between sqrt(1/2) and sqrt(2) */
    uint64_t biased = (bits_of_double(q) + (bits_of_double(1) - bits_of_double(0.70710678))) >> 52;
    double halvings = 0x1p52 + 1023 - double_of_bits(bits_of_double(0x1p52) | biased);
    double m = double_of_bits(bits_of_double(q) + ((1023 - biased) << 52));
    double below = halvings == 0 ? rest : 1 - m;
    /* -log(m) = 2 atanh(s), as a series whose odd and even terms are summed side by side */
    double s = below / (2 - below), s2 = s * s, s4 = s2 * s2;
    double odd = 2. / 3 + s4 * (2. / 7 + s4 * (2. / 11 + s4 * (2. / 15 + s4 * (2. / 19))));
    double even = 2. / 5 + s4 * (2. / 9 + s4 * (2. / 13 + s4 * (2. / 17)));
    return halvings * (LN2_HIGH + LN2_LOW) + (2 * s + s * (s2 * odd + s4 * even));
}

/* exp(-x) for x of at least 0. It is 0 for NaN, and where it would be subnormal. */
INLINE double exp_minus(double x)
{
    /* x = halvings * log(2) - r; adding 2**52 rounds, and leaves the integer in the low bits */
    double rounded = x * 1.4426950408889634 + 0x1p52, halvings = rounded - 0x1p52;
    double r = (halvings * LN2_HIGH - x) + halvings * LN2_LOW, r2 = r * r;
    double even = 1. / 40320 + r2 * (1. / 3628800 + r2 * (1. / 479001600));
    double odd = 1. / 362880 + r2 * (1. / 39916800 + r2 * (1. / 6227020800));
    even = 1. / 2 + r2 * (1. / 24 + r2 * (1. / 720 + r2 * even));
    odd = 1. / 6 + r2 * (1. / 120 + r2 * (1. / 5040 + r2 * odd));
    double power = 1 + (r + r2 * (even + r * odd));
    power = double_of_bits(bits_of_double(power) - (bits_of_double(rounded) << 52));
    return x < 708 ? power : 0;
}

/* The sigmoid of z and that of -z, neither taken from the other. NaN gives 0 and 1. */
INLINE void sigmoids(double z, double *p, double *complement)
{
    double odds = exp_minus(fabs(z)), high = 1 / (1 + odds), low = odds * high;
    *p = z > 0 ? high : low;
    *complement = z > 0 ? low : high;
}
