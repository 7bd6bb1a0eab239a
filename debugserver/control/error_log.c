#include "control/error_log.h"

#include <inttypes.h>

#include "session/client.h"
#include "session/session.h"

enum {
    PERIOD_MILLISECONDS = 1000,
    LINES_PER_PERIOD = 5,
};

void error_log_flush(void) {
    if (session.errors_in_period > LINES_PER_PERIOD) {
        uint64_t count = session.errors_in_period - LINES_PER_PERIOD;
        client_notify("%" PRIu64 " more %s not shown.", count,
                      count == 1 ? "error was" : "errors were");
    }
    session.errors_in_period = 0;
}

static void end_period(void *unused) {
    (void)unused;
    session_lock();
    error_log_flush();
    session_unlock();
}

bool error_log_admits(void) {
    session_lock();
    bool has_period = session.errors_in_period > 0 ||
                      network_post(session.network, PERIOD_MILLISECONDS, end_period, NULL);
    bool has_room = has_period && ++session.errors_in_period <= LINES_PER_PERIOD;
    session_unlock();
    return has_room;
}
