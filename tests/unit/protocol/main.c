#include "runner.h"
#include "suites.h"

int main(void) {
    return run_cases("protocol",
                     (TCase *[]){text_cases(), message_cases(), framing_cases(), address_cases(),
                                 record_cases(), connection_cases(), NULL});
}
