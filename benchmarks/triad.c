/* The triad of STREAM as a plain C loop: triad LENGTH ROUNDS prints the bytes a second of each round. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    if (count != 3) return 2;
    long length = atol(arguments[1]);
    double *restrict a = malloc(length * 8), *restrict b = malloc(length * 8), *restrict c = malloc(length * 8);
#pragma omp parallel for
    for (long i = 0; i < length; i++) a[i] = 1, b[i] = 2, c[i] = 0.5;
    for (int round = -1; round < atoi(arguments[2]); round++) {
        double start = omp_get_wtime();
#pragma omp parallel for
        for (long i = 0; i < length; i++) a[i] = b[i] + 3 * c[i];
        if (round >= 0) printf("%g\n", 24.0 * length / (omp_get_wtime() - start));
    }
    return a[length / 2] != 3.5;
}
