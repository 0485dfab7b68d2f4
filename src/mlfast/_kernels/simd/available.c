/* Built without any instruction-set flag, since it runs before the machine is known. */
#include "primitives.h"

#include <stddef.h>

extern const mlf_primitives mlf_portable, mlf_avx2, mlf_avx512, mlf_neon;

#if defined MLF_HAVE_AVX2 || defined MLF_HAVE_AVX512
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

#ifdef MLF_HAVE_AVX512
/* Asking for VBMI2 also leaves out the first processors, which slow down for wide vectors. */
static int runs_avx512(void)
{
    return runs_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi2") &&
           __builtin_cpu_supports("avx512vpopcntdq");
}
#endif

const mlf_primitives *mlf_available(int rank)
{
#ifdef MLF_HAVE_AVX512
    if (runs_avx512() && rank-- == 0)
        return &mlf_avx512;
#endif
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
