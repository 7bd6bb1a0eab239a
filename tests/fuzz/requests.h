/* Turns a fuzzer's bytes into requests. Random JSON would seldom get past the parser, so the bytes
 * choose a row of the request table, and changes to arguments that would otherwise be right. */
#ifndef MOONSTEP_TESTS_FUZZ_REQUESTS_H
#define MOONSTEP_TESTS_FUZZ_REQUESTS_H

#include "dap/message.h"

typedef struct Requests {
    const uint8_t *bytes;
    size_t remaining;
    cJSON *usual;      /* Arguments that suit most requests, with the latest ids. */
    cJSON *remembered; /* Numbers and strings that the server has sent, latest first. */
} Requests;

Requests requests_open(const uint8_t *bytes, size_t size, const char *program_path);
void requests_close(Requests *requests);

cJSON *requests_usual(const Requests *requests, const char *command);
cJSON *requests_next(Requests *requests, bool *resumes);

void requests_learn(Requests *requests, const cJSON *message);

#endif
