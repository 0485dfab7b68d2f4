/* Ranks short rows side by side. Included once for float and once for double. */

/* Each lane takes a row. A label's rank is the number of scores above it, and a row has no ties
 * exactly when every rank occurs. Takes rows by 32, and reads each 16 scores wide. */
static int TYPED(pattern_rows)(const REAL *scores, int64_t n_rows, int64_t width,
                               const uint64_t *bits, int32_t *patterns)
{
    enum { ROWS = 128 / sizeof(REAL) };
    int found = 0;
    int64_t row = 0, inspected = 0;
    for (; row < n_rows; row += ROWS) {
        REAL columns[MLF_SHORT][ROWS];
        SINT ranks[MLF_SHORT][ROWS];
        for (int i = 0; i < ROWS; i += 8) {
            intptr_t lines[8] = {(intptr_t)(scores + (row + i) * width)};
            for (int line = 1; line < 8; line++)
                lines[line] = lines[line - 1] + width * (intptr_t)sizeof(REAL);
            for (int label = 0; label < width; label += 8)
                flip(lines, label * sizeof(REAL), sizeof(REAL), (char *)&columns[label][i],
                     sizeof columns[0]);
        }
        for (int label = 0; label < width; label++) {
            prefetch((uintptr_t)(scores + row * width) + AHEAD + 128 * label);
            prefetch((uintptr_t)(scores + row * width) + AHEAD + 128 * label + 64);
            TYPED(rank_lanes)(columns[0], width, columns[label], ranks[label]);
        }
        uint32_t relevant[ROWS], pattern[ROWS] = {0}, seen[ROWS] = {0};
        for (int i = 0; i < ROWS; i++)
            relevant[i] = (uint32_t)bits[row + i];
        for (int label = 0; label < width; label++)
            for (int i = 0; i < ROWS; i++) {
                uint32_t bit = power_of_two((int32_t)ranks[label][i]);
                seen[i] |= bit;
                pattern[i] |= bit & (0 - (relevant[i] >> label & 1));
            }
        for (int i = 0; i < ROWS; i++)
            patterns[row + i] = seen[i] == low_bits(width) ? (int32_t)pattern[i] : -1;
        if ((row + ROWS) % (8 * ROWS) == 0) {
            found |= TYPED(inspect)(scores + inspected, (row + ROWS) * width - inspected);
            inspected = (row + ROWS) * width;
        }
    }
    return found | TYPED(inspect)(scores + inspected, n_rows * width - inspected);
}

static int TYPED(patterns)(const void *data, int64_t n_rows, int64_t width, const uint64_t *bits,
                           int32_t *patterns)
{
    const REAL *scores = data;
    int64_t safe = (n_rows - least(n_rows, MLF_SHORT)) & ~31, rest = n_rows - safe;
    REAL last_scores[65 * MLF_SHORT] = {0};
    uint64_t last_bits[64] = {0};
    int32_t last_patterns[64];
    memcpy(last_scores, scores + safe * width, (size_t)(rest * width) * sizeof *scores);
    memcpy(last_bits, bits + safe, (size_t)rest * sizeof *bits);
    int found = TYPED(pattern_rows)(scores, safe, width, bits, patterns) |
                TYPED(pattern_rows)(last_scores, 64, width, last_bits, last_patterns);
    memcpy(patterns + safe, last_patterns, (size_t)rest * sizeof *patterns);
    return found;
}
