/* Packs a wave into wave.pmz, and checks what comes back. */
#include <math.h>
#include <postmoore.h>
#include <stdio.h>

enum { ROWS = 48, COLUMNS = 64 };

int main(void) {
    static float wave[ROWS][COLUMNS], back[ROWS][COLUMNS];
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) wave[y][x] = 30 * sinf(x / 9.0f) * cosf(y / 7.0f);

    const size_t shape[] = {ROWS, COLUMNS};
    void *packed;
    size_t size;
    if (postmoore_pack(wave, POSTMOORE_FLOAT32, 2, shape, "abs_tol=0.01", &packed, &size) ||
        postmoore_unpack(packed, size, back, POSTMOORE_FLOAT32, ROWS * COLUMNS)) {
        fprintf(stderr, "%s\n", postmoore_message());
        return 1;
    }
    FILE *file = fopen("wave.pmz", "wb");
    if (!file || fwrite(packed, 1, size, file) != size || fclose(file)) return 1;
    postmoore_free(packed);

    double worst = 0;
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) worst = fmax(worst, fabs((double)back[y][x] - wave[y][x]));
    printf("%zu bytes became %zu, with errors of up to %g\n", sizeof wave, size, worst);
    return worst > 0.01;
}
