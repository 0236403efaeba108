// Prints the 8-bit products a second that AVX2 gives on all threads, and the bytes read a second.
#include <immintrin.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 200000000, PASSES = 8, BYTES = 1 << 30 };

// The two instructions that a quantised kernel cannot do without: multiply pairs, and add.
#define STEP(sum) \
    __asm__ volatile("" : "+x"(a)); \
    sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(a, b));

int main(void) {
    double started = omp_get_wtime();
#pragma omp parallel
    {
        __m256i a = _mm256_set1_epi8(3), b = a, p = a, q = a, r = a, s = a;
        for (int step = 0; step < STEPS; step++) {
            STEP(p) STEP(q) STEP(r) STEP(s)
        }
        __asm__ volatile("" : : "x"(p), "x"(q), "x"(r), "x"(s));
    }
    printf("%g\n", 4.0 * 32 * STEPS * omp_get_max_threads() / (omp_get_wtime() - started));

    __m256i *memory = aligned_alloc(4096, BYTES);
    memset(memory, 1, BYTES);
    started = omp_get_wtime();
    for (int pass = 0; pass < PASSES; pass++) {
#pragma omp parallel for
        for (long at = 0; at < BYTES / 32; at += 2) {
            __asm__ volatile("" : : "x"(memory[at]), "x"(memory[at + 1]));
        }
    }
    printf("%g\n", 1.0 * PASSES * BYTES / (omp_get_wtime() - started));
}
