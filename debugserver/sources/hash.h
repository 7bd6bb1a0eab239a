/* Moved. */
#include "text/hash.h"
