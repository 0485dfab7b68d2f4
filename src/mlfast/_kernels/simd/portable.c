/* Any machine with a C11 compiler. */
#include "plain.h"

#define TABLE mlf_portable
#define NAME "portable"
#define COUNT_LIMIT 5
#define PLAIN_INSPECT

#include "table.h"
