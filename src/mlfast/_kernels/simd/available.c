/* Built without any instruction-set flag, since it runs before the machine is known. */
#include "primitives.h"

#include <stddef.h>

extern const mlf_primitives mlf_portable, mlf_avx2, mlf_neon;

#ifdef MLF_HAVE_AVX2
#include <cpuid.h>

static int runs_avx2(void)
{
    unsigned a, b, c, d;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt") &&
           __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
#endif

const mlf_primitives *mlf_available(int rank)
{
#ifdef MLF_HAVE_AVX2
    if (runs_avx2() && rank-- == 0)
        return &mlf_avx2;
#endif
#ifdef MLF_HAVE_NEON /* every 64-bit Arm processor has it */
    if (rank-- == 0)
        return &mlf_neon;
#endif
    return rank == 0 ? &mlf_portable : NULL;
}
