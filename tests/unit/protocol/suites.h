#ifndef MOONSTEP_TESTS_PROTOCOL_SUITES_H
#define MOONSTEP_TESTS_PROTOCOL_SUITES_H

#include <check.h>

TCase *text_cases(void);
TCase *message_cases(void);
TCase *framing_cases(void);
TCase *address_cases(void);
TCase *record_cases(void);
TCase *connection_cases(void);

#endif
