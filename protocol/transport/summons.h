/* How a client asks a `moonstep` that was started with no flags to listen.
 *
 * The process shows that it will answer by mapping a memory file of this name, which anyone who may
 * debug it can see in /proc/PID/maps, and which an exec removes. The client then sends the signal,
 * and waits for the server's record. A process that does not catch this signal ignores it.
 */
#ifndef MOONSTEP_TRANSPORT_SUMMONS_H
#define MOONSTEP_TRANSPORT_SUMMONS_H

#include <signal.h>

#define SUMMONS_MARK "moonstep-attachable"
#define SUMMONS_SIGNAL SIGURG

#endif
