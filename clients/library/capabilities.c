#include "library/capabilities.h"

static const char COMMON_CAPABILITIES[] =
    "{\"supportsConfigurationDoneRequest\": true,"
    " \"supportsConditionalBreakpoints\": true,"
    " \"supportsHitConditionalBreakpoints\": true,"
    " \"supportsLogPoints\": true,"
    " \"supportsFunctionBreakpoints\": true,"
    " \"supportsEvaluateForHovers\": true,"
    " \"supportsSetVariable\": true,"
    " \"supportsCompletionsRequest\": true,"
    " \"supportsExceptionInfoRequest\": true,"
    " \"supportsExceptionFilterOptions\": true,"
    " \"exceptionBreakpointFilters\": ["
    "  {\"filter\": \"uncaught\", \"label\": \"Uncaught errors\","
    "   \"default\": true, \"supportsCondition\": true},"
    "  {\"filter\": \"host\", \"label\": \"Errors that the host catches\","
    "   \"supportsCondition\": true},"
    "  {\"filter\": \"coroutine\", \"label\": \"Errors that coroutine.resume catches\","
    "   \"supportsCondition\": true},"
    "  {\"filter\": \"all\", \"label\": \"All errors\", \"supportsCondition\": true}]}";

cJSON *capabilities_of_every_server(void) {
    return cJSON_Parse(COMMON_CAPABILITIES);
}
