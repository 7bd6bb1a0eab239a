/* Keeps the server's file descriptors out of the program's way: off 0 to 2, where its own output
 * would reach a socket, and out of its forked children. For the thread that starts or stops the
 * network, and for the network thread in between. */
#ifndef MOONSTEP_NETWORK_DESCRIPTORS_H
#define MOONSTEP_NETWORK_DESCRIPTORS_H

#include <unistd.h>

/* Stand-ins for those standard descriptors that are closed. Reads and writes fail on them just the
 * same. Any thread may hold them around anything that opens a descriptor. */
typedef struct StandIns {
    int descriptors[STDERR_FILENO + 1];
    int count;
} StandIns;

StandIns stand_ins_open(void);
void stand_ins_close(const StandIns *stand_ins);

/* Lists a descriptor for a forked child to close, and gives a ticket to strike it off with. */
int descriptors_list(int descriptor);
void descriptors_unlist(int ticket);
void descriptors_unlist_all(void);

/* Holds off fork between opening a descriptor and listing it. */
void descriptors_lock(void);
void descriptors_unlock(void);

/* In a forked child. A plain close, since anything more would reach the parent's sockets. */
void descriptors_close_inherited(void);

#endif
