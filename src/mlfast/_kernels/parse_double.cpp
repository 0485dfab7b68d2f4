// The C++ library's number parser, for C. It rounds correctly, ignores the locale, and is several
// times faster than strtod or Python's own.

#include <charconv>

// Return where the number at `start` ends, or null if it is not one that a double can hold.
extern "C" const char *mlf_parse_double(const char *start, const char *end, double *value) {
    const auto result = std::from_chars(start, end, *value);
    return result.ec == std::errc() ? result.ptr : nullptr;
}

#ifdef MLF_PROBE  // the build checks that this file links
int main() {}
#endif
