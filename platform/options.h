/* getopt_long. It is not ISO C, but the C library of every system that we build for has it. */
#ifndef MOONSTEP_PLATFORM_OPTIONS_H
#define MOONSTEP_PLATFORM_OPTIONS_H

#include <getopt.h>

#endif
