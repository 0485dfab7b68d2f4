/* Conversions to the layout and the types that the other loops read. */

#define TILE 512

INLINE void transpose_items(const intptr_t *lines, int64_t n_lines, int64_t length, int64_t step,
                            int itemsize, char *out, int64_t stride)
{
    if (step != itemsize || n_lines < 8 || length < 8) {
        for (int64_t i = 0; i < length; i++)
            for (int64_t j = 0; j < n_lines; j++)
                memcpy(out + i * stride + j * itemsize, (const char *)(lines[j] + i * step),
                       (size_t)itemsize);
        return;
    }
    /* The last square of each direction overlaps the one before it. */
    for (int64_t top = 0; top < length; top += TILE) {
        for (int64_t left = 0; left < n_lines; left += 8) {
            int64_t j = least(left, n_lines - 8);
            const intptr_t *next = lines + least(left + 8, n_lines - 8);
            for (int64_t down = top; down < least(top + TILE, length); down += 8) {
                int64_t i = least(down, length - 8);
                if (down * itemsize % 64 == 0)
                    for (int line = 0; line < 8; line++)
                        prefetch((uintptr_t)(next[line] + down * itemsize));
                if (left * itemsize % 64 == 0)
                    for (int row = 0; row < 8; row++)
                        prefetch((uintptr_t)(out + (i + row) * stride + j * itemsize) + 128);
                flip(lines + j, i * itemsize, itemsize, out + i * stride + j * itemsize, stride);
            }
        }
    }
}

static void transpose(const intptr_t *lines, int64_t n_lines, int64_t length, int64_t step,
                      int itemsize, void *out, int64_t stride)
{
    switch (itemsize) {
    case 1: transpose_items(lines, n_lines, length, step, 1, out, stride); break;
    case 2: transpose_items(lines, n_lines, length, step, 2, out, stride); break;
    case 4: transpose_items(lines, n_lines, length, step, 4, out, stride); break;
    default: transpose_items(lines, n_lines, length, step, 8, out, stride);
    }
}

static void widen_half(const uint16_t *halves, int64_t n, float *out)
{
    int64_t whole = n - n % 8;
    uint16_t rest[8] = {0};
    float widened[8];
    for (int64_t i = 0; i < whole; i += 8)
        widen8(halves + i, out + i);
    memcpy(rest, halves + whole, (size_t)(n - whole) * sizeof *rest);
    widen8(rest, widened);
    memcpy(out + whole, widened, (size_t)(n - whole) * sizeof *widened);
}
